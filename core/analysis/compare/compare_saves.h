#pragma once

#include "core/analysis/scan/cache.h"
#include "core/analysis/scan/share.h"
#include "core/model/results/comparison.h"

namespace ckptscope {

/// Pairs and compares the variables of two saves, and collects the findings that affect the verdict.
Comparison compare_saves(const ComparisonRequest& request, const Cache& cache, JobContext& job);

/// Reads one share of what `compare_saves` would, into the cache.
void compare_share(const ComparisonRequest& request, Share share, const Cache& cache, JobContext& job);

}  // namespace ckptscope
