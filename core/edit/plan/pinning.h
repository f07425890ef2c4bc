#pragma once

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

/// With `keeps_copy`, a reflink or a copy of the save goes where no trainer looks.
Plan plan_pin(const EditTarget& target, const Save& save, bool keeps_copy, JobContext& job);

/// Empty if the save is already pinned in this way.
std::vector<Step> steps_of_pin(const EditTarget& target, const Save& save, bool keeps_copy);

/// The save itself may be gone. A copy goes to the trash, since it may be the only one.
Plan plan_unpin(const EditTarget& target, const std::string& save);

/// Warns if the plan's last step removes a pinned copy that is all that is left of its save.
void warn_of_a_lost_copy(const EditTarget& target, Plan& plan);

}  // namespace ckptscope
