#include "core/model/tensor/plane.h"

#include <algorithm>
#include <numeric>

namespace ckptscope {
namespace {

/// The lengths of a flattened plane's axes, with 1 for its row axis.
Shape shape_of_a_row(const Plane& plane) {
    Shape shape = plane.shape;
    shape[plane.row_axis.value_or(0)] = 1;
    return shape;
}

/// The most elements from position `first` on, up to `most`, that form a box.
std::uint64_t longest_box(const Shape& shape, std::uint64_t first, std::uint64_t most) {
    std::uint64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        const std::uint64_t steps = std::min(most / stride, shape[axis] - (first / stride % shape[axis]));
        if (steps < shape[axis]) {
            return steps * stride;
        }
        stride *= shape[axis];
    }
    return stride;
}

}  // namespace

Plane Plane::of(const Shape& shape) {
    std::vector<std::size_t> axes(shape.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    std::ranges::stable_partition(axes, [&shape](std::size_t axis) { return shape[axis] != 1; });
    return along(shape, axes);
}

Plane Plane::along(const Shape& shape, const std::vector<std::size_t>& axes) {
    Plane plane{.shape = shape, .held = Index(shape.size())};
    if (axes.size() == 1) {
        plane.row_axis = 0;
    } else if (axes.size() > 1) {
        plane.row_axis = std::min(axes[0], axes[1]);
        plane.column_axis = std::max(axes[0], axes[1]);
    }
    return plane;
}

Plane Plane::flattened(const Shape& shape, bool has_rows_last) {
    const std::size_t last = shape.size() - 1;
    return {.shape = shape,
            .row_axis = has_rows_last ? last : 0,
            .column_axis = has_rows_last ? 0 : last,
            .held = Index(shape.size()),
            .is_flattened = true};
}

std::uint64_t Plane::columns() const {
    if (is_flattened) {
        return element_count(shape_of_a_row(*this));
    }
    return column_axis ? shape[*column_axis] : 1;
}

Index Plane::index(std::uint64_t row, std::uint64_t column) const {
    Index at = is_flattened ? unflatten(column, shape_of_a_row(*this)) : held;
    if (row_axis) {
        at[*row_axis] = row;
    }
    if (column_axis && !is_flattened) {
        at[*column_axis] = column;
    }
    return at;
}

std::pair<std::uint64_t, std::uint64_t> Plane::cell_of(const Index& index) const {
    const std::uint64_t row = row_axis ? index[*row_axis] : 0;
    if (!is_flattened) {
        return {row, column_axis ? index[*column_axis] : 0};
    }
    Index in_row = index;
    in_row[row_axis.value_or(0)] = 0;
    return {row, Box::whole(shape_of_a_row(*this)).position_of(in_row)};
}

Box Plane::box(const Window& window) const {
    if (!is_flattened) {
        Plane lengths = *this;
        std::ranges::fill(lengths.held, 1);
        return {.start = index(window.top, window.left), .shape = lengths.index(window.rows, window.columns)};
    }
    const Index first = index(window.top, window.left);
    const Index last = index(window.top + window.rows - 1, window.left + window.columns - 1);
    Box around = Box::whole(shape);
    // Once the columns span two indexes of one axis, they pass through all indexes of the later axes.
    bool wraps = false;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (axis == row_axis || !wraps) {
            around.start[axis] = first[axis];
            around.shape[axis] = last[axis] - first[axis] + 1;
        }
        wraps = wraps || (axis != row_axis && first[axis] != last[axis]);
    }
    return around;
}

std::vector<Window> Plane::parts(const Window& window) const {
    if (!is_flattened || box(window).count() == window.rows * window.columns) {
        return {window};
    }
    const Shape row_shape = shape_of_a_row(*this);
    const std::uint64_t end = window.left + window.columns;
    std::vector<Window> all;
    Window part = window;
    part.rows = is_transposed() ? window.rows : 1;
    for (; part.top < window.top + window.rows; part.top += part.rows) {
        for (part.left = window.left; part.left < end; part.left += part.columns) {
            part.columns = longest_box(row_shape, part.left, end - part.left);
            all.push_back(part);
        }
    }
    return all;
}

}  // namespace ckptscope
