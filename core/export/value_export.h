#pragma once

#include <string>

#include "core/export/json_writer.h"
#include "core/model/tensor/slice.h"

// Writing a slice of a variable for other programs. All of these stream, and check each piece that the
// slice touches before they write any of its values.
namespace ckptscope {

/// Row-major little-endian elements; a string as its length, a uint64, and then its bytes.
void write_raw(const Variable& variable, const Slice& slice, ReadContext& context, const Sink& sink);

/// NumPy's .npy. bfloat16 and the float8 types, which NumPy lacks, are widened to float32. Strings are
/// refused.
void write_npy(const Variable& variable, const Slice& slice, ReadContext& context, const Sink& sink);

/// A line for each run along the last axis, or for each element of a vector.
void write_csv(const Variable& variable, const Slice& slice, ReadContext& context, const Sink& sink);

/// Nested arrays. A complex number is `[real, imaginary]`.
void write_json(const Variable& variable, const Slice& slice, ReadContext& context, JsonWriter& json);

/// Text as a CSV cell that no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

}  // namespace ckptscope
