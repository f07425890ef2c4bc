#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Checks the structure of keyed tables: bad offsets, misplaced or duplicate keys, and slots whose keys
/// differ from their weights'. Reads keys and offsets without checking their checksums. Skips a table that
/// has an error in `known`.
Findings check_tables(const Checkpoint& checkpoint, const Findings& known, JobContext& job);

}  // namespace ckptscope
