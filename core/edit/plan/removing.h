#pragma once

#include "core/edit/plan/planner.h"
#include "core/edit/retention/retention.h"
#include "core/model/edit/options.h"

// The plans that remove saves from a run.
namespace ckptscope {

/// `saves` must belong to `target`, and may be set-aside saves or pinned copies.
Plan plan_removal(const EditTarget& target, const std::vector<const Save*>& saves, RemoveOptions how,
                  JobContext& job);

Plan plan_pruning(const EditTarget& target, const PruneOptions& pruning, const RunLog& log, JobContext& job);

/// Extends a plan to remove the saves that the rules would not keep once the plan is done.
void prune_after(Planner& planner, const EditTarget& target, const PruneOptions& pruning, const RunLog& log,
                 JobContext& job);

/// Extends a plan to set aside the increments after `step`, which would be applied to the wrong save.
void set_aside_increments_after(Planner& planner, const Run& run, std::optional<std::uint64_t> step);

/// Makes the framework resume from a save or an increment, and sets the later ones aside.
Plan plan_resume(const EditTarget& target, const Save& chosen, bool force, JobContext& job);

}  // namespace ckptscope
