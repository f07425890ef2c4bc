#pragma once

#include "core/model/source/source.h"
#include "core/model/tensor/box.h"

namespace ckptscope::paddle {

/// Stored values followed by two int32 arrays, rows first: offsets and column numbers (CSR), or row numbers
/// and offsets (CSC).
struct SparseMatrix {
    Extent values;
    std::uint64_t count = 0;
    Shape shape;
    bool by_row = true;

    /// The rows of a CSR matrix or the columns of a CSC one.
    std::uint64_t lines() const { return shape.at(by_row ? 0 : 1); }
    /// For each line, the index of its first stored value, and then one end offset.
    Extent offsets() const;
    /// For each stored value, its index within its line.
    Extent places() const;
    /// The values and both arrays.
    Extent extent() const;
};

/// Reads the matrix as a dense one.
SourcePtr sparse_source(SparseMatrix matrix);

/// Whether `tail` holds the two arrays of a matrix with `count` stored values, whatever its shape.
bool looks_like_sparse_indices(const Extent& tail, std::uint64_t count);

}  // namespace ckptscope::paddle
