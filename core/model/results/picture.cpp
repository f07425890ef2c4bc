#include "core/model/results/picture.h"

namespace ckptscope {

Window Picture::window_of(std::size_t row, std::size_t column) const {
    const std::uint64_t top = even_part_start(window.rows, row, rows);
    const std::uint64_t left = even_part_start(window.columns, column, columns);
    return {.top = window.top + top,
            .left = window.left + left,
            .rows = even_part_start(window.rows, row + 1, rows) - top,
            .columns = even_part_start(window.columns, column + 1, columns) - left};
}

std::pair<std::size_t, std::size_t> Picture::cell_holding(std::uint64_t row, std::uint64_t column) const {
    const auto part_holding = [](std::uint64_t index, std::uint64_t length, std::size_t parts) {
        std::size_t part = 0;
        while (part + 1 < parts && even_part_start(length, part + 1, parts) <= index) {
            ++part;
        }
        return part;
    };
    return {part_holding(row - window.top, window.rows, rows),
            part_holding(column - window.left, window.columns, columns)};
}

}  // namespace ckptscope
