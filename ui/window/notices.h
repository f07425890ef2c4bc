#pragma once

#include "ui/session/session.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// Brings the view of this name to the front.
using ShowView = std::function<void(const QString&)>;

/// What the user should know about the present save and its run, the gravest first.
std::vector<Banner::Notice> notices_for(Session& session, const ShowView& show_view);

/// For a job that could not be done.
Banner::Notice notice_of(const Error& error);

}  // namespace ckptscope::ui
