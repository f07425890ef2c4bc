#pragma once

#include <optional>

#include "core/model/tensor/box.h"

namespace ckptscope {

/// A rectangle of rows and columns.
struct Window {
    std::uint64_t top = 0;
    std::uint64_t left = 0;
    std::uint64_t rows = 0;
    std::uint64_t columns = 0;

    bool contains(std::uint64_t row, std::uint64_t column) const {
        return row - top < rows && column - left < columns;
    }
    bool contains(const Window& other) const {
        return contains(other.top, other.left) &&
               contains(other.top + other.rows - 1, other.left + other.columns - 1);
    }
    bool operator==(const Window&) const = default;
};

/// A two-dimensional view of a tensor of any rank: one axis runs down, one across, and the others are held at
/// an index. A vector is one column, and a scalar one cell.
struct Plane {
    Shape shape;
    std::optional<std::size_t> row_axis;
    std::optional<std::size_t> column_axis;
    Index held;

    /// The plane of the last two axes that are longer than 1.
    static Plane of(const Shape& shape);
    /// The plane of the first two of `axes`, which must list all of the shape's axes.
    static Plane along(const Shape& shape, const std::vector<std::size_t>& axes);

    std::uint64_t rows() const { return row_axis ? shape[*row_axis] : 1; }
    std::uint64_t columns() const { return column_axis ? shape[*column_axis] : 1; }
    Index index(std::uint64_t row, std::uint64_t column) const;
    /// The part of the tensor that a window shows.
    Box box(const Window& window) const;

    bool operator==(const Plane&) const = default;
};

}  // namespace ckptscope
