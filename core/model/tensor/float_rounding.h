#pragma once

#include <array>
#include <span>

#include "core/model/tensor/values.h"

// Converts between doubles and the other float types. Rounds to nearest, with ties to even.
namespace ckptscope {

/// The dtypes that a cast can produce.
inline constexpr std::array kFloatTypes = {DType::Float64,  DType::Float32,      DType::Float16,
                                           DType::BFloat16, DType::Float8E4M3FN, DType::Float8E5M2};

/// Adam's second moments are far too small for these dtypes.
inline bool has_narrow_range(DType dtype) {
    return dtype == DType::Float16 || width_of(dtype) == 1;
}

/// Adds each of `floats`, times `weight`, to its sum.
void accumulate(const Values& floats, double weight, std::span<double> sums);

/// Rounds `numbers` into `out`, from `at` on. What is too large becomes infinite, or the largest value of
/// float8_e4m3fn, or NaN in the other types that have no infinity, as in PyTorch.
void narrow(std::span<const double> numbers, Values& out, std::size_t at);

/// The value that `number` takes in a float type.
double rounded_to(DType dtype, double number);

bool overflows(DType dtype, double number);

}  // namespace ckptscope
