#pragma once

#include <QWidget>

#include "ui/session/session.h"

// The widgets that show jobs and their downloads.
namespace ckptscope::ui {

inline constexpr const char* kCancelTooltip = "Stops what ckptscope is reading or writing. Training goes on.";

/// The running job's title and progress, with a way to cancel. Jobs that end at once never show.
QWidget* job_status(Jobs& jobs);

/// The bytes downloaded from object stores since the window opened. Hidden while that is zero.
QWidget* download_status(Session& session);

}  // namespace ckptscope::ui
