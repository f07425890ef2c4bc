#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// A dtype's name in each format. Empty if the format lacks the dtype.
struct TensorType {
    /// The name after `torch.`
    std::string_view torch;
    /// The class of its storages, which the newer dtypes do not have.
    std::string_view storage;
    std::string_view safetensors;
    DType dtype;
    std::uint64_t bits;

    /// Null if no type has this name.
    static const TensorType* named(std::string_view TensorType::* kind, std::string_view name);
    /// Null for strings, and for opaque values of another kind.
    static const TensorType* of(const Variable& variable);

    bool is_quantized() const { return torch.starts_with('q'); }
    /// The dtype used to copy its elements: `dtype`, unless that is opaque.
    DType carrier() const;
    /// An unnamed variable without pieces.
    Variable variable(const Shape& shape) const;
};

/// Reinterprets a variable that has a `TensorType` as its carrier dtype, with the same bytes.
Variable as_carried(const Variable& variable);

}  // namespace ckptscope::pytorch
