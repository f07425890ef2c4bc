#pragma once

#include <map>

#include "core/edit/plan/edit_target.h"
#include "core/model/edit/options.h"
#include "core/model/edit/plan.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// A verdict with its reasons for each of `saves` that is on the disk. They are the site's saves as a plan
/// leaves them, and one that is yet to be written has no time. Beyond the rules, all stays that a run needs
/// or that could not be judged. Throws on rules that are empty or make no sense.
std::vector<Verdict> judge_saves(const EditTarget& target, const std::vector<Save>& saves,
                                 const RetentionRules& rules, const RunLog& log, JobContext& job);

}  // namespace ckptscope
