#pragma once

#include "core/base/bytes.h"

// Byte planes: the first byte of every value, then the second of every value, and so on. The bytes that hold
// exponents then lie together and compress, apart from the noise of the mantissas.
namespace ckptscope::archive {

/// Both spans have one size. Bytes after the last whole value stay at the end.
void split_planes(Bytes values, std::size_t width, MutableBytes planes);
void join_planes(Bytes planes, std::size_t width, MutableBytes values);

void xor_into(MutableBytes target, Bytes other);

/// The last plane also has the bytes that are left over.
template <typename Byte>
std::span<Byte> plane_of(std::span<Byte> planes, std::size_t width, std::size_t plane) {
    const std::size_t count = planes.size() / width;
    return planes.subspan(plane * count, plane + 1 < width ? count : std::dynamic_extent);
}

}  // namespace ckptscope::archive
