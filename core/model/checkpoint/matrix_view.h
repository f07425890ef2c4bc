#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// A variable of two or more axes as a matrix. A convolution is its output channels by all the rest.
struct MatrixView {
    std::uint64_t rows = 0;
    std::uint64_t columns = 0;
    /// The rows run along the last stored axis, as in TensorFlow's kernels, and otherwise along the first.
    bool is_transposed = false;

    /// Nullopt for a vector, a scalar, an empty variable, or values that are not real numbers.
    static std::optional<MatrixView> of(const Variable& variable, const FormatInfo& format);
    /// Throws an error that says why the variable is no matrix.
    static MatrixView required(const Variable& variable, const Checkpoint& checkpoint);
};

}  // namespace ckptscope
