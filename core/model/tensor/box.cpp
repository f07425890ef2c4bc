#include "core/model/tensor/box.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

/// The axis with the most distinct start offsets, such as axis 0 for boxes that are row ranges.
std::size_t busiest_axis(std::span<const Box* const> boxes) {
    std::size_t busiest = 0;
    std::ptrdiff_t most = 0;
    for (std::size_t axis = 0; axis < boxes.front()->rank(); ++axis) {
        Index starts;
        for (const Box* box : boxes) {
            starts.push_back(box->start[axis]);
        }
        std::ranges::sort(starts);
        if (const std::ptrdiff_t distinct = std::ranges::unique(starts).begin() - starts.begin();
            distinct > most) {
            busiest = axis;
            most = distinct;
        }
    }
    return busiest;
}

}  // namespace

bool is_possible(const Shape& shape) {
    std::uint64_t count = 1;
    for (const std::uint64_t length : shape) {
        count = checked_product(count, std::max<std::uint64_t>(length, 1)).value_or(limits::kElements + 1);
    }
    return shape.size() <= limits::kRank && count <= limits::kElements;
}

std::uint64_t element_count(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
}

Index unflatten(std::uint64_t position, const Shape& shape) {
    Index index(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0 && position != 0;) {
        index[axis] = position % shape[axis];
        position /= shape[axis];
    }
    return index;
}

std::string shape_text(const Shape& shape) {
    std::string text;
    for (const std::uint64_t length : shape) {
        text += (text.empty() ? "" : " × ") + grouped(length);
    }
    return shape.empty() ? "scalar" : text;
}

std::uint64_t Box::position_of(const Index& index) const {
    std::uint64_t position = 0;
    for (std::size_t axis = 0; axis < rank(); ++axis) {
        position = (position * shape[axis]) + (index[axis] - start[axis]);
    }
    return position;
}

bool Box::lies_within(const Shape& bounds) const {
    if (start.size() != bounds.size() || shape.size() != bounds.size()) {
        return false;
    }
    for (std::size_t axis = 0; axis < rank(); ++axis) {
        if (!fits_within(start[axis], shape[axis], bounds[axis])) {
            return false;
        }
    }
    return true;
}

bool Box::overlaps(const Box& other) const {
    for (std::size_t axis = 0; axis < rank(); ++axis) {
        if (std::max(start[axis], other.start[axis]) >= std::min(end(axis), other.end(axis))) {
            return false;
        }
    }
    return true;
}

std::string Box::text() const {
    std::vector<std::string> ranges;
    ranges.reserve(rank());
    for (std::size_t axis = 0; axis < rank(); ++axis) {
        ranges.push_back(fmt::format("{}:{}", start[axis], end(axis)));
    }
    return fmt::format("[{}]", fmt::join(ranges, ", "));
}

std::optional<Box> intersection(const Box& a, const Box& b) {
    if (!a.overlaps(b)) {
        return std::nullopt;
    }
    Box common = a;
    for (std::size_t axis = 0; axis < a.rank(); ++axis) {
        common.start[axis] = std::max(a.start[axis], b.start[axis]);
        common.shape[axis] = std::min(a.end(axis), b.end(axis)) - common.start[axis];
    }
    return common;
}

bool any_overlap(std::span<const Box* const> boxes) {
    if (boxes.size() < 2 || boxes.front()->rank() == 0) {
        return boxes.size() >= 2;
    }
    // Sweep along one axis, comparing each box only with those that start before it ends.
    const std::size_t axis = busiest_axis(boxes);
    std::vector<const Box*> sorted(boxes.begin(), boxes.end());
    std::ranges::sort(sorted, {}, [axis](const Box* box) { return box->start[axis]; });
    for (std::size_t i = 0; i < sorted.size(); ++i) {
        for (std::size_t j = i + 1; j < sorted.size() && sorted[j]->start[axis] < sorted[i]->end(axis); ++j) {
            if (sorted[i]->overlaps(*sorted[j])) {
                return true;
            }
        }
    }
    return false;
}

Chunks::Chunks(Box box, std::uint64_t most_elements)
    : box_(std::move(box)), step_(box_.rank()), grid_(box_.rank()) {
    std::uint64_t room = std::max<std::uint64_t>(most_elements, 1);
    for (std::size_t axis = box_.rank(); axis-- > 0;) {
        step_[axis] = std::clamp<std::uint64_t>(box_.shape[axis], 1, room);
        grid_[axis] = (box_.shape[axis] + step_[axis] - 1) / step_[axis];
        room /= step_[axis];
        size_ *= grid_[axis];
    }
}

Box Chunks::operator[](std::uint64_t chunk) const {
    Box part{.start = unflatten(chunk, grid_), .shape = step_};
    for (std::size_t axis = 0; axis < part.rank(); ++axis) {
        part.start[axis] = box_.start[axis] + (part.start[axis] * step_[axis]);
        part.shape[axis] = std::min(step_[axis], box_.end(axis) - part.start[axis]);
    }
    return part;
}

Box next_box(const Box& bounds, std::uint64_t first, std::uint64_t count) {
    Box box{.start = unflatten(first, bounds.shape), .shape = Shape(bounds.rank(), 1)};
    for (std::size_t axis = bounds.rank(); axis-- > 0;) {
        box.shape[axis] = std::min(bounds.shape[axis] - box.start[axis], count / box.count());
        if (box.shape[axis] != bounds.shape[axis]) {
            break;
        }
    }
    std::ranges::transform(box.start, bounds.start, box.start.begin(), std::plus());
    return box;
}

void for_each_range(const Box& part, const Box& source, const Box& target,
                    const std::function<void(const ElementRange&)>& visit) {
    // A contiguous range covers the inner axes where all three boxes have equal lengths, and one more axis.
    std::size_t outer_axes = part.rank();
    std::uint64_t count = 1;
    while (outer_axes > 0) {
        const std::uint64_t length = part.shape[--outer_axes];
        count *= length;
        if (length != source.shape[outer_axes] || length != target.shape[outer_axes]) {
            break;
        }
    }
    Index index = part.start;
    for (std::uint64_t left = part.count(); left > 0; left -= count) {
        visit({.source = source.position_of(index), .target = target.position_of(index), .count = count});
        for (std::size_t axis = outer_axes; axis-- > 0 && ++index[axis] == part.end(axis);) {
            index[axis] = part.start[axis];
        }
    }
}

}  // namespace ckptscope
