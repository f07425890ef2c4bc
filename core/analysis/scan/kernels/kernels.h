#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "core/model/results/sums.h"

// The inner loops, each in the best instruction set that the processor has. They add up in doubles, so they
// are for blocks of some thousands of values, whose results are then merged.
namespace ckptscope::kernels {

Moments moments_of(std::span<const float> values);
Moments moments_of(std::span<const double> values);

/// `a` and `b` are equally long.
ChangeSums changes_of(std::span<const float> a, std::span<const float> b, const Tolerance& tolerance);
ChangeSums changes_of(std::span<const double> a, std::span<const double> b, const Tolerance& tolerance);

/// The same for the bits of bfloat16s, without widening them first. Nothing for what is rare: NaN or Inf, a
/// tolerance, a length that fills no whole vectors, or a mean far larger than the spread.
std::optional<Moments> plain_moments_of_bfloat16s(std::span<const std::uint16_t> bits);
std::optional<ChangeSums> plain_changes_of_bfloat16s(std::span<const std::uint16_t> a,
                                                     std::span<const std::uint16_t> b,
                                                     const Tolerance& tolerance);

/// `a` and `b` have `out.size()` rows. For each, the sum of the squared differences.
void squared_distances(std::span<const float> a, std::span<const float> b, std::span<double> out);
void squared_distances(std::span<const double> a, std::span<const double> b, std::span<double> out);

/// A part of a heat map. A NaN or an Inf shows in `total`.
struct CellSum {
    double total = 0;
    double low = 0;
    double high = 0;

    void add(const CellSum& other) {
        total += other.total;
        low = std::min(low, other.low);
        high = std::max(high, other.high);
    }
};

/// The same for each column of a matrix.
struct ColumnSums {
    std::span<double> totals;
    std::span<double> lows;
    std::span<double> highs;
};

/// `values` are one row or more.
void sum_columns(std::span<const double> values, const ColumnSums& out);
/// Each cell takes the columns from the previous cell's end to its own. Its range includes zero.
void sum_cells(const ColumnSums& columns, std::span<const std::size_t> ends, std::span<CellSum> cells);

/// Bins of equal width, for floats.
struct FloatBins {
    /// `(value - low) * scale` is within `margin` of the value's position among the edges. The margin is
    /// below 0.5.
    float low = 0;
    float scale = 0;
    float margin = 0;
    /// The least float in each bin, and then the least one above them all.
    std::vector<float> edges;
};

/// A value's slot is the number of edges that are not above it, and 0 for NaN. With a `pair_stride`, two
/// values give one number, `first * pair_stride + second`. Returns how many numbers it wrote. It leaves out
/// the last values, if they fill no two vectors.
std::size_t slots_in_bins(std::span<const float> values, const FloatBins& bins, std::int32_t pair_stride,
                          std::span<std::int32_t> out);

/// Adds to `sums` each factor times its row of a matrix. The rows start `stride` values apart.
void add_weighted_rows(std::span<const double> factors, std::span<const double> rows, std::size_t stride,
                       std::span<double> sums);

/// `out` is as long as `bits`.
void widen_bfloat16s(std::span<const std::uint16_t> bits, std::span<float> out);
void widen_float16s(std::span<const std::uint16_t> bits, std::span<float> out);
void widen_floats(std::span<const float> values, std::span<double> out);

}  // namespace ckptscope::kernels
