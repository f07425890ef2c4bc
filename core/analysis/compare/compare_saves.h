#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/results/comparison.h"

namespace ckptscope {

/// Pairs the variables of two saves, compares them, and collects what stands in the way of a verdict.
Comparison compare_saves(const ComparisonRequest& request, const Cache& cache, JobContext& job);

}  // namespace ckptscope
