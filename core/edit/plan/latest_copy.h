// A framework may resume from a copy of its newest save, or from a link to it: `last.ckpt`, `latest`.
#pragma once

#include "core/edit/plan/planner.h"

namespace ckptscope {

/// The copy or link, such as `last.ckpt`, that the run resumes from. Null if there is none.
const Save* latest_of(const Run& run);

/// Whether a trainer rewrites this file at each save, so that `update_latest` must update it.
bool is_rewritten_each_save(const Run& run, const Save& save);

/// Updates that copy, and any link with such a name, to `save`. `files` are the save's files if it is not
/// written yet. Throws if `save` cannot replace the copy, unless forced.
void update_latest(Planner& planner, const EditTarget& target, const Save& save,
                   const std::vector<NewFile>& files, bool force, JobContext& job);

/// How to resume from `save` after the plan, possibly through that copy.
std::string advice_after(const Planner& planner, const EditTarget& target, const Save& save);

}  // namespace ckptscope
