#pragma once

#include "core/analysis/values/statistics.h"
#include "core/model/checkpoint/pairing.h"
#include "core/model/results/comparison.h"
#include "core/model/results/sums.h"

namespace ckptscope {

struct CompareOptions {
    Tolerance tolerance;
    /// Unless it is 0, the same pass ranks this many rows of each variable that is read and has changed.
    std::size_t top_rows = 0;
};

/// Compares by value, whatever the two checkpoints' slicing, sharding, dtypes and formats. The results are in
/// the order of `pairings`. Keyed tables are compared by key if `join_tables` made both checkpoints.
std::vector<ComparisonRow> compare(const Checkpoint& a, const Checkpoint& b, std::vector<Pairing> pairings,
                                   const CompareOptions& options, const Cache& cache, JobContext& job);

/// Compares each of `saves` with the next, by the pairings of the same index. A variable that is paired on
/// both sides is read once.
std::vector<std::vector<ComparisonRow>> compare_in_sequence(const std::vector<const Checkpoint*>& saves,
                                                            std::vector<std::vector<Pairing>> pairings,
                                                            const CompareOptions& options, const Cache& cache,
                                                            JobContext& job);

/// Whether both have stored values that are not variables, and those differ. If only one has any, the other's
/// format may be unable to store them, so that does not count as a difference.
bool unlisted_values_differ(const Checkpoint& a, const Checkpoint& b, JobContext& job);

/// A save with several parts is compared with a single model by its weights only. Removes the pairings of its
/// other parts, and returns a warning that names them.
std::optional<Finding> leave_out_lone_parts(const Checkpoint& a, const Checkpoint& b,
                                            std::vector<Pairing>& pairings);

}  // namespace ckptscope
