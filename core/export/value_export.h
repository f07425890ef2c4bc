#pragma once

#include <string>

#include "core/export/json_writer.h"
#include "core/model/tensor/box.h"
#include "core/model/tensor/values.h"

// Writing the values of a variable, or of a slice of it, for other programs.
namespace ckptscope {

/// Values that arrive in row-major chunks, so that any number of them can be written in bounded memory.
struct ValueStream {
    std::string variable;
    DType dtype = DType::Opaque;
    Shape shape;
    std::function<void(const std::function<void(const Values&)>& consume)> read;
};

/// Row-major little-endian elements; a string as its length, a uint64, and then its bytes.
void write_raw(const ValueStream& stream, const Sink& sink);

/// NumPy's .npy. bfloat16 and the float8 types, which NumPy lacks, are widened to float32. Strings are
/// refused.
void write_npy(const ValueStream& stream, const Sink& sink);

/// A line for each row along the last axis, or for each element of a vector.
void write_csv(const ValueStream& stream, const Sink& sink);

/// Nested arrays. A complex number is `[real, imaginary]`.
void write_json(const ValueStream& stream, JsonWriter& json);

/// Text as a CSV cell that no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

}  // namespace ckptscope
