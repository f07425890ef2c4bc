#pragma once

#include "ui/session/open_folder.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// What the user should know about a folder of runs, the most serious first. `show_sick` lists only the runs
/// that need attention.
std::vector<Banner::Notice> notices_for(OpenFolder& folder, const std::function<void()>& show_sick);

}  // namespace ckptscope::ui
