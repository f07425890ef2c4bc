#pragma once

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

/// Plans to pin a save. `keeps_copy` also puts a reflink or a copy in `_ckptscope/`, away from the trainer.
Plan plan_pin(const EditTarget& target, const Save& save, bool keeps_copy, JobContext& job);

/// Empty if the save is already pinned in this way.
std::vector<Step> steps_of_pin(const EditTarget& target, const Save& save, bool keeps_copy);

/// Plans to unpin a save, which may be gone. Its pinned copy goes to the trash, as it may be the only one.
Plan plan_unpin(const EditTarget& target, const std::string& save);

/// Warns if the plan's last step removes a pinned copy that is all that is left of its save.
void warn_of_a_lost_copy(const EditTarget& target, Plan& plan);

}  // namespace ckptscope
