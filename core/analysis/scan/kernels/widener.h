#pragma once

#include <complex>
#include <span>
#include <vector>

#include "core/model/tensor/values.h"

namespace ckptscope {

/// Whether a float holds every value of a type exactly.
bool fits_float(DType dtype);
/// Whether a double does, which is not so for 64-bit integers and complex numbers.
bool fits_double(DType dtype);
/// Any numeric element, with nothing lost.
std::complex<long double> exact_number(const Values& values, std::size_t index);

/// Converts runs of numeric values to the types that kernels take, in reused buffers. A run is valid until
/// the next call, and no longer than the values.
class Widener {
public:
    /// Long enough to pay for merging its sums, and short enough to stay in a fast cache.
    static constexpr std::size_t kRun = 16'384;

    /// For a type that `fits_float`.
    std::span<const float> floats(const Values& values, std::size_t first, std::size_t count);
    /// Complex numbers by their magnitude.
    std::span<const double> doubles(const Values& values, std::size_t first, std::size_t count);

private:
    Buffer<float> floats_;
    Buffer<double> doubles_;
};

/// Visits `(first, count)` for each run of `size` values.
void for_each_run(std::size_t size, const auto& visit) {
    for (std::size_t first = 0; first < size; first += Widener::kRun) {
        visit(first, std::min(Widener::kRun, size - first));
    }
}

}  // namespace ckptscope
