#include "core/analysis/values/histogram.h"

namespace ckptscope {

void HistogramTally::add(Block& block) {
    for_each_block(block.values.size(), [&](std::size_t first, std::size_t count) {
        histogram.add(block.widener.doubles(block.values, first, count));
    });
}

Histogram count_values(const Variable& variable, const Histogram& bins, JobContext& job) {
    return value_of(Scan({ScanItem{.variable = &variable}})
                        .tally([&bins](std::size_t /*item*/) { return HistogramTally{bins}; }, job)
                        .front())
        .histogram;
}

}  // namespace ckptscope
