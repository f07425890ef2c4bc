#pragma once

#include <vector>

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// Consecutive elements of a piece, in its row-major order, and the bytes that hold them.
struct ElementRun {
    Extent extent;
    std::uint64_t first = 0;
    std::uint64_t count = 0;

    std::uint64_t end() const { return first + count; }
};

/// Whether the source's own `extents` hold its elements one after another. An encoded source may read in
/// order to answer.
bool holds_elements_in_order(const Source& source, const std::vector<Extent>& extents);

/// A run for each extent of a source of `count` elements, if it has several extents that hold the elements
/// one after another. Empty if it has only one, or if the elements are encoded or interleaved.
std::vector<ElementRun> element_runs(const Source& source, DType dtype, std::uint64_t count);

/// The rows of `box` that a non-empty run of its elements touches. The box must have an axis.
Box rows_around(const Box& box, std::uint64_t first, std::uint64_t count);

}  // namespace ckptscope
