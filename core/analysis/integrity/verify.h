#pragma once

#include <set>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/results/verification.h"

namespace ckptscope {

/// Checks every checksum and every encoding, on all cores. A NaN is a value, and no damage.
Verification verify_bytes(const Checkpoint& checkpoint, JobContext& job);

/// That, and the structure of keyed tables.
Verification verify(const Checkpoint& checkpoint, JobContext& job);

/// The first of the checkpoint's seals that does not match.
std::optional<Problem> broken_file_checksum(const Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope
