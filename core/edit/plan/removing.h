#pragma once

#include "core/edit/plan/planner.h"
#include "core/edit/retention/retention.h"
#include "core/model/edit/options.h"

// The plans that take saves out of a run.
namespace ckptscope {

/// `saves` are the site's, shelved ones included.
Plan plan_removal(const EditTarget& target, const std::vector<const Save*>& saves, RemoveOptions how,
                  JobContext& job);

Plan plan_pruning(const EditTarget& target, const PruneOptions& pruning, const RunLog& log, JobContext& job);

/// Adds to a plan the removal of what the rules do not keep of the saves as they would be after it.
void prune_after(Planner& planner, const EditTarget& target, const PruneOptions& pruning, const RunLog& log,
                 JobContext& job);

/// Adds to a plan the setting aside of the increments after this step, which would be applied to a save that
/// is not their base.
void set_aside_increments_after(Planner& planner, const Run& run, std::optional<std::uint64_t> step);

/// Makes the framework resume from a save or an increment, and sets the later ones aside.
Plan plan_resume(const EditTarget& target, const Save& chosen, bool force, JobContext& job);

}  // namespace ckptscope
