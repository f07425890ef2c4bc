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
    /// No axis is held: all but the row axis run across, in row-major order.
    bool is_flattened = false;

    /// The plane of the last two axes that are longer than 1.
    static Plane of(const Shape& shape);
    /// The plane of the first two of `axes`, which must list all of the shape's axes.
    static Plane along(const Shape& shape, const std::vector<std::size_t>& axes);
    /// The first or the last axis by all the others. The shape must have at least two axes.
    static Plane flattened(const Shape& shape, bool has_rows_last);

    std::uint64_t rows() const { return row_axis ? shape[*row_axis] : 1; }
    std::uint64_t columns() const;
    /// Whether a column's values are closer together in storage than a row's.
    bool is_transposed() const { return column_axis && row_axis > column_axis; }
    Index index(std::uint64_t row, std::uint64_t column) const;
    /// The row and the column of an element.
    std::pair<std::uint64_t, std::uint64_t> cell_of(const Index& index) const;
    /// The smallest box around what a window shows. Only in a flattened plane can it hold more.
    Box box(const Window& window) const;
    /// Cuts a window into parts that are exactly their boxes, in the order in which they are stored.
    std::vector<Window> parts(const Window& window) const;

    bool operator==(const Plane&) const = default;
};

}  // namespace ckptscope
