#pragma once

#include "ui/session/session.h"
#include "ui/widgets/banner.h"

// The widgets that show jobs and their downloads.
namespace ckptscope::ui {

/// The running job's title and progress, with a way to cancel. Jobs that end at once never show.
QWidget* job_status(Jobs& jobs);

/// The bytes downloaded from object stores since the window opened. Hidden while that is zero.
QWidget* download_status(Session& session);

/// A button for each job that waits for the user to accept its download.
Banner* download_offers(Session& session);

}  // namespace ckptscope::ui
