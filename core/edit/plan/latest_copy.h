// A framework may resume from a copy of its newest save, or from a link to it: `last.ckpt`, `latest`.
#pragma once

#include "core/edit/plan/planner.h"

namespace ckptscope {

/// The save of this kind that the run resumes from. Null if there is none.
const Save* latest_of(const Run& run);

/// Whether a trainer writes this file anew with each save, so that `renew_latest` sees to it.
bool is_renewed(const Run& run, const Save& save);

/// Makes that copy, and any link of such a name, lead to `save`. `files` are its own if it is yet to be
/// written. Throws if it cannot stand in, unless forced.
void renew_latest(Planner& planner, const EditTarget& target, const Save& save,
                  const std::vector<NewFile>& files, bool force, JobContext& job);

/// How training goes on from `save` after the plan, which may be by way of that copy.
std::string advice_after(const Planner& planner, const EditTarget& target, const Save& save);

}  // namespace ckptscope
