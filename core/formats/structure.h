#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// The last step of every reader. Sorts the variables and establishes what `Variable` promises, and adds a
/// finding for each shard that is missing or short and for each variable that has lost something.
void settle_structure(Checkpoint& checkpoint);

}  // namespace ckptscope
