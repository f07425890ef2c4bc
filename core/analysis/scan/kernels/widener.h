#pragma once

#include <complex>
#include <span>
#include <vector>

#include "core/model/tensor/values.h"

namespace ckptscope {

/// Whether a float holds every value of a type exactly.
bool fits_float(DType dtype);
/// Whether a double holds every value exactly. False for 64-bit integers and complex numbers.
bool fits_double(DType dtype);
/// Reads an element of any numeric dtype without rounding.
std::complex<long double> exact_number(const Values& values, std::size_t index);

/// Some of the values, as the type that stores them.
template <typename T>
std::span<const T> typed(const Values& values, std::size_t first, std::size_t count) {
    return std::span(reinterpret_cast<const T*>(values.bytes().data()), values.size()).subspan(first, count);
}

/// Converts blocks of numeric values to the types that kernels take, in reused buffers. A result is valid
/// until the next call, and must not outlive `values`.
class Widener {
public:
    /// Values per block: enough to make merging the sums cheap, and few enough to stay in the CPU cache.
    static constexpr std::size_t kBlockSize = 16'384;

    /// For a type that `fits_float`.
    std::span<const float> floats(const Values& values, std::size_t first, std::size_t count);
    /// A complex number becomes its magnitude.
    std::span<const double> doubles(const Values& values, std::size_t first, std::size_t count);

private:
    Buffer<float> floats_;
    Buffer<double> doubles_;
};

/// Visits `(first, count)` for each block of at most `kBlockSize` values, out of `size` in all.
void for_each_block(std::size_t size, const auto& visit) {
    for (std::size_t first = 0; first < size; first += Widener::kBlockSize) {
        visit(first, std::min(Widener::kBlockSize, size - first));
    }
}

}  // namespace ckptscope
