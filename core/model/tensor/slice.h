#pragma once

#include <string_view>
#include <vector>

#include "core/model/tensor/box.h"

namespace ckptscope {

/// What NumPy's `tensor[text]` picks.
struct Slice {
    /// The smallest box that holds the picked elements.
    Box box;
    /// On each axis, every n-th element of the box is picked; a negative step starts from the far end.
    std::vector<std::int64_t> steps;
    /// The result's shape, which lacks the axes that were given as a single index.
    Shape shape;

    /// "0:4,:", "-1", "::2", "...,5". Empty text picks everything. Mistakes throw `Error::Kind::BadRequest`.
    static Slice parse(std::string_view text, const Shape& shape);
    /// All of a box.
    static Slice of(const Box& box) {
        return {.box = box, .steps = std::vector<std::int64_t>(box.rank(), 1), .shape = box.shape};
    }

    /// The number of picked positions on an axis of the box.
    std::uint64_t picked(std::size_t axis) const;
    /// Where the result's element number `position`, in row-major order, is in the variable.
    Index index_of(std::uint64_t position) const;
};

/// "60,8", "60 x 8" or "-1,8", where -1 stands for whatever makes up `count` elements.
Shape parse_shape(std::string_view text, std::uint64_t count);

}  // namespace ckptscope
