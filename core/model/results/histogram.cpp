#include "core/model/results/histogram.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace ckptscope {

Histogram Histogram::between(double low, double high, std::size_t bins) {
    constexpr double kMost = std::numeric_limits<double>::max();
    const double margin = low == high ? std::max(0.5, std::abs(low) * 1e-9) : 0;
    return {.low = std::max(low - margin, -kMost),
            .high = std::min(high + margin, kMost),
            .counts = std::vector<std::uint64_t>(bins)};
}

double Histogram::edge(std::size_t index) const {
    const auto bins = static_cast<double>(counts.size());
    if (index == counts.size() || !std::isfinite(high - low)) {
        return std::lerp(low, high, static_cast<double>(index) / bins);
    }
    return low + (static_cast<double>(index) * ((high - low) / bins));
}

void Histogram::add(std::span<const double> values) {
    std::vector<double> edges(counts.size() + 1, std::numeric_limits<double>::infinity());
    for (std::size_t index = 0; index < counts.size(); ++index) {
        edges[index] = edge(index);
    }
    // In halves, since the range itself may be more than a double holds.
    const auto last = static_cast<double>(counts.size() - 1);
    const double scale = std::min((last + 1) / ((high / 2) - (low / 2)), std::numeric_limits<double>::max());
    for (const double value : values) {
        if (value >= low && value <= high) {
            auto bin = static_cast<std::size_t>(
                static_cast<std::int64_t>(std::min(((value / 2) - (low / 2)) * scale, last)));
            // Rounding can put a value that lies at an edge on its wrong side.
            while (value < edges[bin]) {
                --bin;
            }
            while (value >= edges[bin + 1]) {
                ++bin;
            }
            ++counts[bin];
        }
    }
}

void Histogram::merge(const Histogram& other) {
    std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
}

}  // namespace ckptscope
