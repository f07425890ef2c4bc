#pragma once

#include "ui/session/session.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

class SavePage;

/// What the user should know about the current save and its run, the most serious first.
std::vector<Banner::Notice> notices_for(Session& session, SavePage& page);

/// The notice for a failed job.
Banner::Notice notice_of(const Error& error);

}  // namespace ckptscope::ui
