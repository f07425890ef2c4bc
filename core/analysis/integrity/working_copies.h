#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/source/deferred_checks.h"

// In mixed precision, a weight is stored as a float32 master and as the copy that the forward pass uses.
namespace ckptscope {

/// Warns of working copies that are not their rounded masters. NaN or Inf in a copy alone is an error, since
/// the first step spreads it to the masters. What cannot be read is skipped. No checksum is checked, but
/// `summed` gets the sums of what was read.
Findings compare_working_copies(const Checkpoint& checkpoint, DeferredChecks& summed, JobContext& job);

/// For each master, the copies that `compare_working_copies` compares it with.
std::multimap<const Variable*, const Variable*> working_copies_in(const Checkpoint& checkpoint);
/// Whether that comparison would find nothing in this pair.
bool is_rounded_master(const Variable& copy, const Variable& master, JobContext& job);

/// Whether a working copy has NaN or Inf that the variable lacks. Throws if a copy is damaged.
bool has_spoiled_working_copy(const Variable& variable, JobContext& job);
/// The first such error, or damage to a copy. A master is read only if its copy is not finite.
std::optional<Problem> spoiled_working_copy(const Checkpoint& checkpoint, const Cache& cache,
                                            JobContext& job);
/// Whether there are no working copies, or `spoiled_working_copy` has found nothing in these files before.
bool are_working_copies_known_sound(const Checkpoint& checkpoint, const Cache& cache);

}  // namespace ckptscope
