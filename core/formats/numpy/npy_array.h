#pragma once

#include "core/codec/pickle_numpy.h"
#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"

// NumPy's arrays as variables: in the npy format, which may be a file or a member of a zip, and in a pickle.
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

/// An unnamed variable. Throws if the header is unusable. For an array that is not in a zip, the values may
/// reach past the file's end, or stop before it.
Variable read_array(const Blob& array, bool is_a_file);

/// The variable as an npy array, of exact size. Strings from another format are read to find the longest.
NewFile array_of(const Variable& variable, JobContext& job);

/// An unnamed variable. Nullopt if its shape and data do not agree. `checksum` is that of the whole pickle.
std::optional<Variable> pickled_variable(const pickle::Array& array, DType dtype,
                                         const std::optional<Checksum>& checksum = std::nullopt);

}  // namespace ckptscope::numpy
