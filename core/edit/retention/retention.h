#pragma once

#include <map>

#include "core/edit/plan/edit_target.h"
#include "core/model/edit/options.h"
#include "core/model/edit/plan.h"
#include "core/model/results/run_overview.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// Returns a verdict, with reasons, for each of `saves` that exists. `saves` are the target's saves after a
/// plan; one that is not written yet has no time. Saves that the run needs, or that could not be judged, are
/// kept regardless of the rules. Throws if the rules are empty or invalid.
std::vector<Verdict> judge_saves(const EditTarget& target, const std::vector<Save>& saves,
                                 const RetentionRules& rules, const RunLog& log, JobContext& job);

/// The saves that a rule might delete, judging by the indexes alone.
std::vector<RunSummary::Prunable> prunable_saves(const EditTarget& target,
                                                 const std::optional<RunMetric>& metric, JobContext& job);

}  // namespace ckptscope
