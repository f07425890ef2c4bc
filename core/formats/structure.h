#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// The last step of every reader. Sorts the variables and establishes the invariants of `Variable`. Adds a
/// finding for each missing or truncated shard, and for each variable that has lost data.
void settle_structure(Checkpoint& checkpoint);

}  // namespace ckptscope
