#pragma once

#include "core/formats/numpy/pickled_array.h"

// NumPy's arrays as Paddle pickles them.
namespace ckptscope::paddle {

/// NumPy's code, as Paddle uses it: bfloat16 is "u2". Empty for a dtype that has none.
std::string_view numpy_code_of(DType dtype);

/// An unnamed variable, opaque if its type is not numeric. Nothing if its shape and data do not agree.
std::optional<Variable> variable_of(const pickle::Array& array);

}  // namespace ckptscope::paddle
