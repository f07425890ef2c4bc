#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// A dtype and its names in PyTorch and safetensors. A name is empty if that format lacks the dtype.
struct TensorType {
    /// The name after `torch.`, such as "float32".
    std::string_view torch;
    /// The name of its storage class in PyTorch. Empty for the newer dtypes, which have none.
    std::string_view storage;
    std::string_view safetensors;
    DType dtype;
    std::uint64_t bits;

    /// Looks up a type by one of its names: `named(&TensorType::torch, "float32")`. Null if unknown.
    static const TensorType* named(std::string_view TensorType::* kind, std::string_view name);
    /// The variable's type. Null for strings, and for opaque dtypes that neither format has.
    static const TensorType* of(const Variable& variable);

    bool is_quantized() const { return torch.starts_with('q'); }
    /// The dtype used to copy its elements: `dtype`, or uint8 or uint32 if `dtype` is opaque.
    DType copy_dtype() const;
    /// An unnamed variable without pieces.
    Variable variable(const Shape& shape) const;
};

/// Views the variable's bytes as its `copy_dtype()` dtype. The variable must have a `TensorType`.
Variable as_copy_dtype(const Variable& variable);

}  // namespace ckptscope::pytorch
