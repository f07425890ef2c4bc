#include "core/formats/tensorflow/tensor_wire.h"

#include <fmt/format.h>

#include <array>
#include <bit>

namespace ckptscope::tensorflow {
namespace {

using enum DType;
constexpr std::array kByNumber = {
    Opaque,     Float32, Float64, Int32,  UInt8,  Int16,    Int8,       String,       Complex64,
    Int64,      Bool,    QInt8,   QUInt8, QInt32, BFloat16, QInt16,     QUInt16,      UInt16,
    Complex128, Float16, Opaque,  Opaque, UInt32, UInt64,   Float8E5M2, Float8E4M3FN,
};

/// Appends a number in TensorFlow's "ordered code": big-endian in the fewest n bytes that leave room for n
/// leading one bits and a zero.
void append_ordered(std::string& key, std::int64_t number) {
    if (number < 0) {  // Only -1 occurs.
        key += '\x7F';
        return;
    }
    const auto value = static_cast<std::uint64_t>(number);
    const std::uint64_t length = (std::bit_width(value) / 7) + 1;
    for (std::uint64_t byte = 0; byte < length; ++byte) {
        const std::uint64_t shift = 8 * (length - 1 - byte);
        const std::uint64_t marks = length > 8 * byte ? std::min<std::uint64_t>(length - (8 * byte), 8) : 0;
        key += static_cast<char>((shift < 64 ? value >> shift : 0) | (0xFF00U >> marks));
    }
}

}  // namespace

DType dtype_from(int number) {
    const auto index = static_cast<std::size_t>(number);
    return index < kByNumber.size() ? kByNumber.at(index) : DType::Opaque;
}

int number_of(const Variable& variable) {
    return variable.dtype == DType::Opaque
               ? variable.opaque_type
               : static_cast<int>(std::ranges::find(kByNumber, variable.dtype) - kByNumber.begin());
}

wire::Shape wire_shape(const Shape& shape) {
    wire::Shape message;
    for (const std::uint64_t length : shape) {
        message.add_dim()->set_size(static_cast<std::int64_t>(length));
    }
    return message;
}

wire::Slice wire_slice(const Box& box) {
    wire::Slice slice;
    for (std::size_t axis = 0; axis < box.rank(); ++axis) {
        wire::Slice::Extent& extent = *slice.add_extent();
        extent.set_start(static_cast<std::int64_t>(box.start[axis]));
        extent.set_length(static_cast<std::int64_t>(box.shape[axis]));
    }
    return slice;
}

std::optional<Shape> shape_from(const wire::Shape& shape) {
    Shape lengths;
    lengths.reserve(static_cast<std::size_t>(shape.dim_size()));
    for (const wire::Shape::Dim& dim : shape.dim()) {
        lengths.push_back(static_cast<std::uint64_t>(dim.size()));  // A negative one becomes impossible.
    }
    if (shape.unknown_rank() || !is_possible(lengths)) {
        return std::nullopt;
    }
    return lengths;
}

std::optional<Box> box_from(const wire::Slice& slice, const Shape& shape) {
    if (static_cast<std::size_t>(slice.extent_size()) != shape.size()) {
        return std::nullopt;
    }
    Box box;
    for (const wire::Slice::Extent& extent : slice.extent()) {
        const bool whole_axis = !extent.has_length() || extent.length() == -1;
        box.start.push_back(static_cast<std::uint64_t>(extent.start()));
        box.shape.push_back(whole_axis ? shape[box.rank()] : static_cast<std::uint64_t>(extent.length()));
    }
    if (!box.lies_within(shape)) {
        return std::nullopt;
    }
    return box;
}

std::string slice_key(std::string_view name, const wire::Slice& slice) {
    std::string key(1, '\0');
    for (const char character : name) {
        key += character;
        if (character == '\0' || character == '\xFF') {
            key += character == '\0' ? '\xFF' : '\0';
        }
    }
    key += {'\0', '\x01'};
    key += slice.extent().empty() ? std::string(1, '\0')
                                  : std::string{'\x01', static_cast<char>(slice.extent_size())};
    for (const wire::Slice::Extent& extent : slice.extent()) {
        append_ordered(key, extent.start());
        append_ordered(key, extent.has_length() ? extent.length() : -1);
    }
    return key;
}

void require_readable_version(const wire::Version& version, const std::string& path) {
    if (version.min_consumer() > 1) {
        throw unsupported(path,
                          fmt::format("it needs a reader of format version {}, and this one reads version 1",
                                      version.min_consumer()));
    }
}

}  // namespace ckptscope::tensorflow
