#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/run/run.h"

namespace ckptscope::deeprec {

/// An increment does not name its base, so the run's listing assumes the last full save before it. Throws if
/// other saves show that the real base was a later full save that is now gone. Reads keys and versions, but
/// no values. `changes` is the increment as stored, and `open` opens a save in the same way.
void require_own_base(const Run& run, const Save& increment, const Checkpoint& changes,
                      const std::function<Checkpoint(const Save&)>& open, JobContext& job);

}  // namespace ckptscope::deeprec
