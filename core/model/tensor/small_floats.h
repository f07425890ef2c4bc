#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

// Widening the floats that C++ lacks. A float32 holds each of their values exactly.
namespace ckptscope {

inline float widen_bfloat16(std::uint16_t bits) {
    return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

inline float widen_float16(std::uint16_t bits) {
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t rest = (bits & 0x7FFFU) << 13U;
    if ((bits & 0x7C00U) == 0x7C00U) {
        return std::bit_cast<float>(sign | 0x7F800000U | rest);
    }
    // Multiplying moves the exponent's bias from 15 to 127, and normalises subnormals on the way.
    return std::bit_cast<float>(sign | rest) * 0x1p112F;
}

inline float widen_float8_e5m2(std::uint8_t bits) {
    return widen_float16(static_cast<std::uint16_t>(bits * 256U));
}

inline float widen_float8_e4m3fn(std::uint8_t bits) {
    if ((bits & 0x7FU) == 0x7FU) {  // It has no infinity, and only this NaN.
        return std::numeric_limits<float>::quiet_NaN();
    }
    return std::bit_cast<float>(((bits & 0x80U) << 24U) | ((bits & 0x7FU) << 20U)) * 0x1p120F;
}

/// The "fnuz" types have no infinity, and the code of -0 is their only NaN.
inline float widen_float8_e4m3fnuz(std::uint8_t bits) {
    return bits == 0x80 ? std::numeric_limits<float>::quiet_NaN()
                        : std::bit_cast<float>(((bits & 0x80U) << 24U) | ((bits & 0x7FU) << 20U)) * 0x1p119F;
}

inline float widen_float8_e5m2fnuz(std::uint8_t bits) {
    return bits == 0x80 ? std::numeric_limits<float>::quiet_NaN()
                        : std::bit_cast<float>(((bits & 0x80U) << 24U) | ((bits & 0x7FU) << 21U)) * 0x1p111F;
}

}  // namespace ckptscope
