#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/results/run_comparison.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// Both runs should have been inspected. `open` may throw.
RunComparison compare_runs(const Run& a, const Run& b, const std::function<Checkpoint(const Save&)>& open,
                           const Cache& cache, JobContext& job);

}  // namespace ckptscope
