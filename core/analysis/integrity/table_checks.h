#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// What is wrong with the keyed tables beyond their bytes: offsets, keys that are misplaced or repeated, and
/// slots with other keys than their weights. It reads keys and offsets, and takes their checksums on trust. A
/// table with an error among `known` is passed over.
Findings check_tables(const Checkpoint& checkpoint, const Findings& known, JobContext& job);

}  // namespace ckptscope
