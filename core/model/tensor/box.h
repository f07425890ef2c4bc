#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ckptscope {

/// A length for each axis; a scalar has none.
using Shape = std::vector<std::uint64_t>;
/// A position on each axis.
using Index = std::vector<std::uint64_t>;

/// Whether the rank is within limits and no byte count of a tensor of this shape can overflow. Readers
/// check every stored shape with this, and the functions below rely on it.
bool is_possible(const Shape& shape);
std::uint64_t element_count(const Shape& shape);
/// The index of the element at a row-major position.
Index unflatten(std::uint64_t position, const Shape& shape);
/// Examples: "4,000,000 × 64", or "scalar"
std::string shape_text(const Shape& shape);

/// A rectangular part of a tensor.
struct Box {
    Index start;
    Shape shape;

    static Box whole(const Shape& shape) { return {.start = Index(shape.size()), .shape = shape}; }

    std::size_t rank() const { return shape.size(); }
    std::uint64_t end(std::size_t axis) const { return start[axis] + shape[axis]; }
    std::uint64_t count() const { return element_count(shape); }
    /// The row-major position, among the box's elements, of an index that lies in it.
    std::uint64_t position_of(const Index& index) const;
    bool lies_within(const Shape& bounds) const;
    bool overlaps(const Box& other) const;
    /// Example: "[0:4, 8:12]"
    std::string text() const;

    bool operator==(const Box&) const = default;
};

/// Nullopt where the boxes share no element.
std::optional<Box> intersection(const Box& a, const Box& b);
bool any_overlap(std::span<const Box* const> boxes);

/// Cuts a box into smaller ones whose elements, chunk after chunk, are the box's in row-major order.
class Chunks {
public:
    Chunks(Box box, std::uint64_t most_elements);

    std::uint64_t size() const { return size_; }
    Box operator[](std::uint64_t chunk) const;

private:
    Box box_;
    /// A chunk's shape, and how many lie along each axis.
    Shape step_;
    Shape grid_;
    std::uint64_t size_ = 1;
};

/// The largest box within `bounds` that starts at the row-major position `first` and covers at most `count`
/// contiguous elements.
Box next_box(const Box& bounds, std::uint64_t first, std::uint64_t count);

/// Elements that are consecutive both in a source box and in a target box.
struct ElementRange {
    std::uint64_t source = 0;
    std::uint64_t target = 0;
    std::uint64_t count = 0;
};

/// Visits `part`, which lies in both boxes, as the longest possible stretches, in ascending order.
void for_each_range(const Box& part, const Box& source, const Box& target,
                    const std::function<void(const ElementRange&)>& visit);

}  // namespace ckptscope
