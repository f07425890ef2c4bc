#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/results/comparison.h"

namespace ckptscope {

/// Pairs and compares the variables of two saves, and collects the findings that affect the verdict.
Comparison compare_saves(const ComparisonRequest& request, const Cache& cache, JobContext& job);

}  // namespace ckptscope
