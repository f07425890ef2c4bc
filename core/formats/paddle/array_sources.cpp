#include "core/formats/paddle/array_sources.h"

#include "core/formats/numpy/npy_header.h"

namespace ckptscope::paddle {
namespace {

/// NumPy has no bfloat16, so Paddle saves it under this code.
constexpr std::string_view kBFloat16Code = "u2";

}  // namespace

std::string_view numpy_code_of(DType dtype) {
    if (dtype == DType::UInt16) {
        return {};
    }
    return dtype == DType::BFloat16 ? kBFloat16Code : numpy::code_of(dtype);
}

std::optional<Variable> variable_of(const pickle::Array& array) {
    return numpy::pickled_variable(
        array, array.type == kBFloat16Code ? DType::BFloat16 : numpy::dtype_of(array.type));
}

}  // namespace ckptscope::paddle
