#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Matches optimizer state to weights by the values of `a` and `b`, two saves of the same run as `save`.
/// Adam's direction correlates with the change of its own weight between them, and far less with any other's.
/// Matched state moves from the pools of `save` to its groups, which must have no likely slots.
void match_state_by_values(Checkpoint& save, const Checkpoint& a, const Checkpoint& b, JobContext& job);

}  // namespace ckptscope
