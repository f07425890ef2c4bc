#pragma once

#include <vector>

#include "core/analysis/scan/scan.h"
#include "core/model/results/histogram.h"

namespace ckptscope {

/// Accumulates a histogram during a `Scan`.
struct HistogramTally {
    Histogram histogram;

    void add(Block& block);
    void merge(const HistogramTally& next) { histogram.merge(next.histogram); }
};

/// Counts all of a numeric variable into empty bins. Throws if it cannot be read.
Histogram count_values(const Variable& variable, const Histogram& bins, JobContext& job);

}  // namespace ckptscope
