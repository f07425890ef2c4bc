#pragma once

#include <span>

#include "core/model/results/sums.h"

// The inner loops, each in the best instruction set that the processor has. They add up in doubles, so they
// are for blocks of some thousands of values, whose results are then merged.
namespace ckptscope::kernels {

Moments moments_of(std::span<const float> values);
Moments moments_of(std::span<const double> values);

/// `a` and `b` are equally long.
ChangeSums changes_of(std::span<const float> a, std::span<const float> b, const Tolerance& tolerance);
ChangeSums changes_of(std::span<const double> a, std::span<const double> b, const Tolerance& tolerance);

/// Adds to `sums` each factor times its row of a matrix. The rows start `stride` values apart.
void add_weighted_rows(std::span<const double> factors, std::span<const double> rows, std::size_t stride,
                       std::span<double> sums);

/// `out` is as long as `bits`.
void widen_bfloat16s(std::span<const std::uint16_t> bits, std::span<float> out);
void widen_float16s(std::span<const std::uint16_t> bits, std::span<float> out);

}  // namespace ckptscope::kernels
