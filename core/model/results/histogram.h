#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ckptscope {

/// Counts in bins of equal width. As in NumPy, a bin holds its lower edge, and the last one its upper edge
/// too.
struct Histogram {
    double low = 0;
    double high = 0;
    std::vector<std::uint64_t> counts;

    /// Empty bins between two finite values, which are moved apart if they are equal.
    static Histogram between(double low, double high, std::size_t bins);

    /// From 0 to the number of bins.
    double edge(std::size_t index) const;
    /// Values outside the range, and NaN, are not counted.
    void add(std::span<const double> values);
    void merge(const Histogram& other);
};

}  // namespace ckptscope
