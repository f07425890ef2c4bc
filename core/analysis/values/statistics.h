#pragma once

#include <limits>

#include "core/analysis/values/histogram.h"
#include "core/io/cache.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Stands for a figure that does not exist.
inline constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();

/// Whether a finite value is so large that training is about to overflow, or has left it behind.
bool is_absurd(DType dtype, double size);

/// A variable's values in a few figures. Complex numbers count by their magnitude.
struct Statistics {
    std::uint64_t count = 0;
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
    std::uint64_t zeros = 0;
    // Over the finite values. The extremes are exact for 64-bit integers too.
    long double min = kNoFigure;
    long double max = kNoFigure;
    double mean = kNoFigure;
    /// Of the population.
    double deviation = kNoFigure;
    double l2 = kNoFigure;
    /// From `min` to `max`. It has no bins unless they were asked for and there is a finite value.
    Histogram histogram;

    std::uint64_t not_finite() const { return nan + inf; }
    /// The size of the largest finite value.
    double largest() const;
    /// "nan", "inf", "huge" and "all_zero", as far as they apply.
    std::vector<std::string_view> flags(DType dtype) const;
};

/// Of two sets of values together, without a histogram.
Statistics pooled(const Statistics& a, const Statistics& b);

/// Of one numeric variable, without a histogram. Throws if it cannot be read.
Statistics statistics_of(const Variable& variable, JobContext& job);

using VariableStatistics = std::pair<std::size_t, Outcome<Statistics>>;

/// The statistics of these variables, handed over batch by batch with their indices: first the ones that the
/// cache holds, then the others in the order given. One that is not numeric has only its count.
void measure(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables, std::size_t bins,
             const Cache& cache, JobContext& job,
             const std::function<void(std::vector<VariableStatistics>)>& take);

}  // namespace ckptscope
