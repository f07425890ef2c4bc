#pragma once

#include "core/io/file.h"
#include "core/model/tensor/box.h"
#include "core/model/tensor/dtype.h"

namespace ckptscope::paddle {

/// Converts a code of Fluid's `VarType`.
std::optional<DType> fluid_dtype(int code);
/// Converts a type name of a JSON program, such as "f32".
std::optional<DType> pir_dtype(std::string_view name);

/// One serialized tensor. It has a dtype and a shape, but neither name nor magic number.
struct StoredTensor {
    DType dtype = DType::Float32;
    Shape shape;
    /// Everything before the values: versions, sequence offsets, row ids and the description.
    Extent head;
    /// May reach past the end of the given bytes.
    Extent values;
    /// The layout of 2017 has its sequence offsets here.
    Extent tail;
    /// SelectedRows: some rows of a table, whose ids are in `head`.
    bool is_selected_rows = false;

    /// Nullopt unless `bytes` start with a tensor's head.
    static std::optional<StoredTensor> read(const Extent& bytes);
    /// The head of a parameter.
    static std::string head_for(DType dtype, const Shape& shape);

    std::uint64_t end() const { return tail.end(); }
};

}  // namespace ckptscope::paddle
