#pragma once

#include <bit>
#include <cstdint>

#include "core/base/bytes.h"

namespace ckptscope {

/// Continues the Castagnoli CRC `so_far` over `bytes`.
std::uint32_t crc32c(Bytes bytes, std::uint32_t so_far = 0);

/// Combines the CRCs of two adjacent byte ranges, so that the ranges can be summed on different threads.
std::uint32_t crc32c_join(std::uint32_t first, std::uint32_t second, std::uint64_t second_length);

/// LevelDB and TensorFlow store a CRC masked, because the CRC of data that holds CRCs is weak.
inline constexpr std::uint32_t kCrcMaskDelta = 0xA282EAD8;
constexpr std::uint32_t mask_crc(std::uint32_t crc) {
    return std::rotr(crc, 15) + kCrcMaskDelta;
}
constexpr std::uint32_t unmask_crc(std::uint32_t masked) {
    return std::rotl(masked - kCrcMaskDelta, 15);
}

}  // namespace ckptscope
