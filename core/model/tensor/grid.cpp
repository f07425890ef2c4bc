#include "core/model/tensor/grid.h"

#include <algorithm>

#include "core/base/bytes.h"

namespace ckptscope {

Grid::Grid(Shape shape, Shape cell)
    : shape_(std::move(shape)), cell_(std::move(cell)), counts_(shape_.size()) {
    std::ranges::transform(shape_, cell_, counts_.begin(), divide_rounding_up);
}

Box Grid::operator[](std::uint64_t number) const {
    Box box{.start = index_of(number), .shape = cell_};
    for (std::size_t axis = 0; axis < box.rank(); ++axis) {
        box.start[axis] *= cell_[axis];
        box.shape[axis] = std::min(cell_[axis], shape_[axis] - box.start[axis]);
    }
    return box;
}

std::vector<std::uint64_t> Grid::cells_overlapping(const Box& box) const {
    if (box.count() == 0) {
        return {};
    }
    Box cells = box;
    for (std::size_t axis = 0; axis < box.rank(); ++axis) {
        cells.start[axis] = box.start[axis] / cell_[axis];
        cells.shape[axis] = divide_rounding_up(box.end(axis), cell_[axis]) - cells.start[axis];
    }
    std::vector<std::uint64_t> numbers;
    numbers.reserve(cells.count());
    for_each_range(cells, Box::whole(counts_), cells, [&numbers](const ElementRange& range) {
        for (std::uint64_t number = range.source; number < range.source + range.count; ++number) {
            numbers.push_back(number);
        }
    });
    return numbers;
}

}  // namespace ckptscope
