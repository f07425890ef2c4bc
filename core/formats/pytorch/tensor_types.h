#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// A dtype under each of its names. One that a format lacks is empty.
struct TensorType {
    /// After `torch.`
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
    /// What its elements are moved as: `dtype`, unless that is opaque.
    DType carrier() const;
    /// An unnamed variable without pieces.
    Variable variable(const Shape& shape) const;
};

/// A variable that has a `TensorType`, as numbers that have its bytes.
Variable as_carried(const Variable& variable);

}  // namespace ckptscope::pytorch
