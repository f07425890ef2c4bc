#pragma once

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

/// With `keeps_copy`, a reflink or a copy of the save goes where no trainer looks.
Plan plan_pin(const EditTarget& target, const Save& save, bool keeps_copy, JobContext& job);

/// None if it is pinned so already.
std::vector<Step> steps_of_pin(const EditTarget& target, const Save& save, bool keeps_copy);

/// The save itself may be gone. A copy goes to the trash, since it may be the only one.
Plan plan_unpin(const EditTarget& target, const std::string& save);

/// If the plan's last step takes a pinned copy away, says so, and whether that is all that is left of its
/// save.
void warn_of_a_lost_copy(const EditTarget& target, Plan& plan);

}  // namespace ckptscope
