#pragma once

#include "core/codec/pickle_numpy.h"
#include "core/model/variable.h"

// NumPy's arrays in a pickle, as variables.
namespace ckptscope::paddle {

/// NumPy's code, as Paddle uses it: bfloat16 is "u2". Empty for a dtype that has none.
std::string_view numpy_code_of(DType dtype);

/// An unnamed variable, opaque if its type is not a number's. Nothing if its shape and data do not agree.
std::optional<Variable> variable_of(const pickle::Array& array);

/// The elements of flat variables, one after the other.
SourcePtr joined_source(std::vector<Variable> parts);

}  // namespace ckptscope::paddle
