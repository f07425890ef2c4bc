#include "core/analysis/values/histogram.h"

#include <array>
#include <cmath>
#include <numeric>

#include "core/analysis/scan/kernels/kernels.h"

namespace ckptscope {
namespace {

float least_float_from(double edge) {
    const auto rounded = static_cast<float>(edge);
    return rounded < edge ? std::nextafter(rounded, std::numeric_limits<float>::infinity()) : rounded;
}

/// Nothing if floats are too coarse for these bins, or too small.
std::optional<kernels::FloatBins> float_bins_of(const Histogram& histogram) {
    constexpr double kFarInsideFloats = 1e30;
    const auto bins = static_cast<double>(histogram.counts.size());
    const double scale = bins / (histogram.high - histogram.low);
    const double reach = std::max(-histogram.low, histogram.high);
    if (const bool fits = reach < kFarInsideFloats && scale < kFarInsideFloats; !fits) {
        return std::nullopt;
    }
    const auto low = static_cast<float>(histogram.low);
    // Twice the error of three float operations, of rounding `low`, and of the edges' own rounding.
    const double margin =
        2 * ((3 * 0x1p-24 * bins) + (scale * (std::abs(low - histogram.low) + (0x1p-51 * reach))));
    if (margin > 0.25) {
        return std::nullopt;
    }
    kernels::FloatBins result{
        .low = low, .scale = static_cast<float>(scale), .margin = static_cast<float>(margin)};
    for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
        result.edges.push_back(least_float_from(histogram.edge(bin)));
    }
    result.edges.push_back(least_float_from(std::nextafter(histogram.high, kFarInsideFloats)));
    return result;
}

/// Counts in a table with a slot for each bin, and one more at each end. Adding one to a slot takes as long
/// as all the rest, so with few bins the table is square, and counts two values at a time.
void count_floats(Block& block, const kernels::FloatBins& bins, Histogram& histogram) {
    constexpr std::size_t kMostPairedSlots = 80;
    constexpr std::size_t kValuesAtOnce = 2048;
    const std::size_t slots = bins.edges.size() + 1;
    const std::size_t rows = slots <= kMostPairedSlots ? slots : 1;
    std::vector<std::uint32_t> table(rows * slots);
    std::array<std::int32_t, kValuesAtOnce> found{};
    for (std::size_t first = 0; first < block.values.size(); first += kValuesAtOnce) {
        const std::span<const float> values =
            block.widener.floats(block.values, first, std::min(kValuesAtOnce, block.values.size() - first));
        const std::size_t count =
            kernels::slots_in_bins(values, bins, rows > 1 ? static_cast<std::int32_t>(slots) : 0, found);
#pragma GCC unroll 8
        for (const std::int32_t slot : std::span(found).first(count)) {
            ++table[static_cast<std::uint32_t>(slot)];
        }
        if (const std::span rest = values.subspan(rows > 1 ? 2 * count : count); !rest.empty()) {
            histogram.add(std::vector<double>(rest.begin(), rest.end()));
        }
    }
    std::vector<std::uint32_t> totals(slots);
    for (std::size_t row = 0; row < rows; ++row) {
        const std::span counts = std::span(table).subspan(row * slots, slots);
        std::ranges::transform(totals, counts, totals.begin(), std::plus());
        totals[row] += rows > 1 ? std::accumulate(counts.begin(), counts.end(), 0U) : 0;
    }
    std::ranges::transform(histogram.counts, std::span(totals).subspan(1), histogram.counts.begin(),
                           std::plus());
}

}  // namespace

void HistogramTally::add(Block& block) {
    constexpr std::size_t kWorthATable = 2048;
    if (const std::optional<kernels::FloatBins> bins =
            fits_float(block.values.dtype()) && block.values.size() >= kWorthATable ? float_bins_of(histogram)
                                                                                    : std::nullopt) {
        count_floats(block, *bins, histogram);
        return;
    }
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
