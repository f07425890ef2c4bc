#pragma once

#include <vector>

#include "core/model/tensor/plane.h"

namespace ckptscope {

/// Where part `index` of `parts` starts, when `length` is cut as evenly as can be.
inline std::uint64_t even_part_start(std::uint64_t length, std::uint64_t index, std::uint64_t parts) {
    return (length / parts * index) + (length % parts * index / parts);
}

/// A window of a plane, reduced to a grid that a screen can show.
struct Picture {
    /// The values that fall into one cell of the grid.
    struct Cell {
        /// The mean of the finite values, or 0 if there is none.
        double mean = 0;
        /// The finite value that is farthest from zero, so that no outlier is averaged away.
        double extreme = 0;
        bool has_not_finite = false;
        bool has_lost = false;
    };

    Window window;
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::vector<Cell> cells;
    /// Each cell is computed from a few of its values, and so may miss a NaN or an outlier.
    bool is_sample = false;

    const Cell& at(std::size_t row, std::size_t column) const { return cells[(row * columns) + column]; }
    /// The values that a cell covers.
    Window window_of(std::size_t row, std::size_t column) const;
    /// The row and column of the cell that holds a value of the window.
    std::pair<std::size_t, std::size_t> cell_holding(std::uint64_t row, std::uint64_t column) const;
};

struct PictureRequest {
    Plane plane;
    Window window;
    std::size_t most_rows = 1;
    std::size_t most_columns = 1;
    /// Read only a few megabytes, however large the window.
    bool wants_sample = false;

    bool operator==(const PictureRequest&) const = default;
};

}  // namespace ckptscope
