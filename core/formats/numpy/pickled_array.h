#pragma once

#include "core/codec/pickle_numpy.h"
#include "core/model/checkpoint/variable.h"

// NumPy's arrays in a pickle, as variables.
namespace ckptscope::numpy {

/// An unnamed variable. Nothing if its shape and data do not agree. `checksum` is that of the whole pickle.
std::optional<Variable> pickled_variable(const pickle::Array& array, DType dtype,
                                         const std::optional<Checksum>& checksum = std::nullopt);

}  // namespace ckptscope::numpy
