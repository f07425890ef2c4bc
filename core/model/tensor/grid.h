#pragma once

#include <vector>

#include "core/model/tensor/box.h"

namespace ckptscope {

/// A tensor that is cut into cells of one shape, numbered in row-major order. The last cell on an axis may be
/// shorter.
class Grid {
public:
    /// `cell` has the tensor's rank, and no length of 0.
    Grid(Shape shape, Shape cell);

    std::uint64_t size() const { return element_count(counts_); }
    const Shape& cell() const { return cell_; }
    /// The position of a cell among the cells, on each axis.
    Index index_of(std::uint64_t number) const { return unflatten(number, counts_); }
    Box operator[](std::uint64_t number) const;
    /// In ascending order. `box` must lie within the tensor.
    std::vector<std::uint64_t> cells_overlapping(const Box& box) const;

private:
    Shape shape_;
    Shape cell_;
    Shape counts_;
};

}  // namespace ckptscope
