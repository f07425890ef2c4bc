#pragma once

#include <limits>

#include "core/analysis/scan/cache.h"
#include "core/analysis/values/histogram.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/results/statistics.h"

namespace ckptscope {

using NamedStatistics = std::map<std::string, Outcome<Statistics>>;

/// Has the variables of a checkpoint that is streamed from another machine measured there, so that only their
/// figures travel. Tables count as joined. The result lacks a variable that is not found.
using RemoteMeasuring = std::function<NamedStatistics(
    const std::string& checkpoint, const std::vector<std::string>& variables, JobContext&)>;

/// The statistics of one numeric variable, without a histogram. Throws if it cannot be read.
Statistics statistics_of(const Variable& variable, JobContext& job);

/// Passes those statistics to `take` that need no reading, and returns the other variables.
std::vector<std::size_t> take_known_statistics(
    const Checkpoint& checkpoint, const std::vector<std::size_t>& variables, std::size_t bins,
    const Cache& cache, JobContext& job, const std::function<void(std::vector<VariableStatistics>)>& take);

/// Passes the statistics of these variables to `take` in batches, with their indices: first the cached ones,
/// then the others in the order given. A variable that is not numeric gets only its count.
void measure(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables, std::size_t bins,
             const Cache& cache, JobContext& job,
             const std::function<void(std::vector<VariableStatistics>)>& take);

}  // namespace ckptscope
