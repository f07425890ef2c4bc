#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/source/deferred_checks.h"

// In mixed precision, a weight is stored as a float32 master and as the copy that the forward pass uses.
namespace ckptscope {

/// Warns of working copies that are not their rounded masters. NaN or Inf in a copy alone is an error, since
/// the first step spreads it to the masters. What cannot be read is skipped. No checksum is checked, but
/// `summed` gets the sums of what was read.
Findings compare_working_copies(const Checkpoint& checkpoint, DeferredChecks& summed, JobContext& job);

/// Looks only for that error, and so reads a master only if its copy is not finite.
std::optional<Problem> spoiled_working_copy(const Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope
