#pragma once

#include "core/analysis/values/statistics.h"
#include "core/model/checkpoint/pairing.h"
#include "core/model/results/comparison.h"
#include "core/model/results/sums.h"

namespace ckptscope {

Difference difference_of(const ChangeSums& sums);

/// Compares by value, whatever the two checkpoints' slicing, sharding, dtypes and formats. The results are in
/// the order of `pairings`. Keyed tables go by key if both checkpoints are `folded`.
std::vector<ComparisonRow> compare(const Checkpoint& a, const Checkpoint& b, std::vector<Pairing> pairings,
                                   const Tolerance& tolerance, const Cache& cache, JobContext& job);

/// Whether both have values that are no variables, and those differ. A format that has no place for them
/// has left them behind, which is no difference between the variables.
bool unlisted_values_differ(const Checkpoint& a, const Checkpoint& b, JobContext& job);

/// A save with several parts is compared with a lone model by its weights. So this takes the pairings of its
/// other parts away, and returns a warning that names those.
std::optional<Finding> leave_out_lone_parts(const Checkpoint& a, const Checkpoint& b,
                                            std::vector<Pairing>& pairings);

}  // namespace ckptscope
