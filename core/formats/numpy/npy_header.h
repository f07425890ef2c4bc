#pragma once

#include "core/io/file.h"
#include "core/model/tensor/box.h"
#include "core/model/tensor/dtype.h"

namespace ckptscope::numpy {

inline constexpr std::string_view kMagic = "\x93NUMPY";

/// The dtype of a code without its byte order, such as "f4". Opaque for non-numeric codes.
DType dtype_of(std::string_view code);
/// Empty for a dtype that has no NumPy code.
std::string_view code_of(DType dtype);

struct Header {
    /// Without the byte order: "f4", "U12". Empty for records.
    std::string code;
    bool is_big_endian = false;
    bool is_column_major = false;
    Shape shape;
    /// Where the values start.
    std::uint64_t bytes = 0;

    /// Throws unless `array` starts with a header.
    static Header read(const Extent& array);
};

/// The header of a row-major, little-endian array.
std::string header_for(std::string_view code, const Shape& shape);

}  // namespace ckptscope::numpy
