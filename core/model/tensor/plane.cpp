#include "core/model/tensor/plane.h"

#include <algorithm>
#include <numeric>

namespace ckptscope {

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

Index Plane::index(std::uint64_t row, std::uint64_t column) const {
    Index at = held;
    if (row_axis) {
        at[*row_axis] = row;
    }
    if (column_axis) {
        at[*column_axis] = column;
    }
    return at;
}

Box Plane::box(const Window& window) const {
    Plane lengths = *this;
    std::ranges::fill(lengths.held, 1);
    return {.start = index(window.top, window.left), .shape = lengths.index(window.rows, window.columns)};
}

}  // namespace ckptscope
