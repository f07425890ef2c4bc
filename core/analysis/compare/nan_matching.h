#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Matches optimizer state to the one weight of its pool that has NaN or Inf in exactly the same rows, since
/// one gradient spoils both. Matched state moves from the pools of `save` to its groups.
void match_state_by_faulty_rows(Checkpoint& save, JobContext& job);

}  // namespace ckptscope
