#pragma once

#include <limits>
#include <string_view>

#include "core/model/results/histogram.h"
#include "core/model/results/outcome.h"
#include "core/model/results/sums.h"
#include "core/model/tensor/dtype.h"

namespace ckptscope {

/// The value of a statistic that is undefined.
inline constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

/// Whether a finite value is so large that training is about to overflow, or already has.
bool is_huge_value(DType dtype, double size);

/// Summary statistics of a variable's values. Complex numbers count by their magnitude.
struct Statistics {
    std::uint64_t count = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::uint64_t zeros = 0;
    // Computed over the finite values. The extremes are exact for 64-bit integers too.
    long double min = kUndefined;
    long double max = kUndefined;
    double mean = kUndefined;
    /// The population standard deviation.
    double deviation = kUndefined;
    double l2 = kUndefined;
    /// From `min` to `max`. It has no bins unless they were asked for and there is a finite value.
    Histogram histogram;

    std::uint64_t not_finite() const { return nan + inf; }
    /// The largest absolute value among the finite values.
    double largest() const;
    /// "nan", "inf", "huge" and "all_zero", as far as they apply.
    std::vector<std::string_view> flags(DType dtype) const;
};

Statistics statistics_from(const Moments& moments);
/// Merges the statistics of two sets of values. The result has no histogram.
Statistics pooled(const Statistics& a, const Statistics& b);

/// Of numbers that are not NaN. Undefined if there are none.
double median_of(std::vector<double> numbers);

/// Only zeros and infinities. This can be recognised as a mask without a second save.
inline bool looks_like_a_mask(const Statistics& figures) {
    return figures.inf > 0 && figures.zeros > 0 && figures.inf + figures.zeros == figures.count;
}

using VariableStatistics = std::pair<std::size_t, Outcome<Statistics>>;

}  // namespace ckptscope
