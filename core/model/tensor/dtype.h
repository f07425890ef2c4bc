#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ckptscope {

/// The cache stores these numbers, so new types go at the end.
enum class DType : std::uint8_t {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float8E4M3FN,
    Float8E5M2,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex64,
    Complex128,
    QInt8,
    QUInt8,
    QInt16,
    QUInt16,
    QInt32,
    String,
    /// Listed and checked, but not decoded.
    Opaque,
    Float8E4M3FNUZ,
    Float8E5M2FNUZ,
};

/// How an element's bytes are to be understood. Quantized types are plain integers.
enum class DTypeKind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex, String, Opaque };

std::string_view name_of(DType dtype);
DTypeKind kind_of(DType dtype);
/// Bytes per element; 0 for strings and opaque values.
std::size_t width_of(DType dtype);

inline bool is_numeric(DType dtype) {
    return width_of(dtype) != 0;
}

}  // namespace ckptscope
