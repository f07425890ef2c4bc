#pragma once

#include "core/analysis/values/statistics.h"
#include "core/model/checkpoint/pairing.h"
#include "core/model/results/comparison.h"
#include "core/model/results/sums.h"

namespace ckptscope {

Difference difference_of(const ChangeSums& sums);

/// Compares by value, whatever the two checkpoints' slicing, sharding, dtypes and formats. The results are in
/// the order of `pairings`. Keyed tables are compared by key if `join_tables` made both checkpoints.
std::vector<ComparisonRow> compare(const Checkpoint& a, const Checkpoint& b, std::vector<Pairing> pairings,
                                   const Tolerance& tolerance, const Cache& cache, JobContext& job);

/// Whether both have stored values that are not variables, and those differ. If only one has any, the other's
/// format may be unable to store them, so that does not count as a difference.
bool unlisted_values_differ(const Checkpoint& a, const Checkpoint& b, JobContext& job);

/// A save with several parts is compared with a single model by its weights only. Removes the pairings of its
/// other parts, and returns a warning that names them.
std::optional<Finding> leave_out_lone_parts(const Checkpoint& a, const Checkpoint& b,
                                            std::vector<Pairing>& pairings);

}  // namespace ckptscope
