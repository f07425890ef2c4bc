#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// New values for some rows, along the first axis, of a box of a variable.
struct RowPatch {
    /// Has the box's shape, except for the number of rows.
    Variable values;
    Box box;
    /// Pairs of (row of the variable, row of `values` that replaces it), ascending. For duplicates the last
    /// wins.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> rows;
};

/// The piece's elements, with those that the patch covers replaced.
SourcePtr patched_source(const Piece& piece, std::shared_ptr<const RowPatch> patch);

}  // namespace ckptscope
