#pragma once

#include <optional>
#include <string_view>

#include "core/model/checkpoint/variable.h"

namespace ckptscope::orbax {

/// A dtype of JAX, and its names.
struct ElementType {
    /// NumPy's name, which zarr 3 and Flax store: "float32".
    std::string_view name;
    /// What zarr 2 stores, if that differs: "<f4".
    std::string_view code;
    /// An opaque type takes one byte for each element.
    DType dtype;

    /// By its name or its code. Null if it is unknown.
    static const ElementType* named(std::string_view name);
    /// Null if JAX has no such type.
    static const ElementType* of(const Variable& variable);

    std::size_t width() const { return dtype == DType::Opaque ? 1 : width_of(dtype); }
    /// An unnamed variable without pieces.
    Variable variable(const Shape& shape) const;
};

/// An opaque variable as uint8, so that it can be copied. Any other stays as it is.
inline Variable as_copyable(Variable variable) {
    variable.dtype = variable.dtype == DType::Opaque ? DType::UInt8 : variable.dtype;
    return variable;
}

}  // namespace ckptscope::orbax
