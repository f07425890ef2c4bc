#include "core/formats/pytorch/tensor_types.h"

#include <array>

namespace ckptscope::pytorch {
namespace {

constexpr std::array<TensorType, 30> kTypes = {{
    {"bool", "BoolStorage", "BOOL", DType::Bool, 8},
    {"int8", "CharStorage", "I8", DType::Int8, 8},
    {"int16", "ShortStorage", "I16", DType::Int16, 16},
    {"int32", "IntStorage", "I32", DType::Int32, 32},
    {"int64", "LongStorage", "I64", DType::Int64, 64},
    {"uint8", "ByteStorage", "U8", DType::UInt8, 8},
    {"uint16", "", "U16", DType::UInt16, 16},
    {"uint32", "", "U32", DType::UInt32, 32},
    {"uint64", "", "U64", DType::UInt64, 64},
    {"float8_e4m3fn", "", "F8_E4M3", DType::Float8E4M3FN, 8},
    {"float8_e5m2", "", "F8_E5M2", DType::Float8E5M2, 8},
    {"bfloat16", "BFloat16Storage", "BF16", DType::BFloat16, 16},
    {"float16", "HalfStorage", "F16", DType::Float16, 16},
    {"float32", "FloatStorage", "F32", DType::Float32, 32},
    {"float64", "DoubleStorage", "F64", DType::Float64, 64},
    {"complex64", "ComplexFloatStorage", "C64", DType::Complex64, 64},
    {"complex128", "ComplexDoubleStorage", "", DType::Complex128, 128},
    {"qint8", "QInt8Storage", "", DType::QInt8, 8},
    {"quint8", "QUInt8Storage", "", DType::QUInt8, 8},
    {"qint32", "QInt32Storage", "", DType::QInt32, 32},
    {"float8_e8m0fnu", "", "F8_E8M0", DType::Opaque, 8},
    {"float8_e4m3fnuz", "", "F8_E4M3FNUZ", DType::Float8E4M3FNUZ, 8},
    {"float8_e5m2fnuz", "", "F8_E5M2FNUZ", DType::Float8E5M2FNUZ, 8},
    {"float4_e2m1fn_x2", "", "", DType::Opaque, 8},
    {"complex32", "", "", DType::Opaque, 32},
    {"", "", "F4", DType::Opaque, 4},
    {"", "", "F6_E2M3", DType::Opaque, 6},
    {"", "", "F6_E3M2", DType::Opaque, 6},
    // These pack several values into a byte. They are listed only to compute the size of their storages.
    {"", "QUInt4x2Storage", "", DType::Opaque, 8},
    {"", "QUInt2x4Storage", "", DType::Opaque, 8},
}};

/// Well above the numbers that other formats give their opaque types.
constexpr int kFirstOpaqueType = 10'000;

int opaque_type_of(const TensorType& type) {
    return type.dtype == DType::Opaque ? kFirstOpaqueType + static_cast<int>(&type - kTypes.data()) : 0;
}

}  // namespace

const TensorType* TensorType::named(std::string_view TensorType::* kind, std::string_view name) {
    const auto* const found = std::ranges::find(kTypes, name, kind);
    return found != kTypes.end() && !name.empty() ? found : nullptr;
}

const TensorType* TensorType::of(const Variable& variable) {
    const auto* const found = std::ranges::find_if(kTypes, [&variable](const TensorType& type) {
        return type.dtype == variable.dtype &&
               (type.dtype != DType::Opaque || opaque_type_of(type) == variable.opaque_type);
    });
    return found != kTypes.end() ? found : nullptr;
}

DType TensorType::copy_dtype() const {
    if (dtype != DType::Opaque) {
        return dtype;
    }
    return bits == 32 ? DType::UInt32 : DType::UInt8;
}

Variable TensorType::variable(const Shape& shape) const {
    return {.dtype = dtype, .opaque_type = opaque_type_of(*this), .shape = shape};
}

Variable as_copy_dtype(const Variable& variable) {
    const TensorType& type = *TensorType::of(variable);
    Variable carried = variable;
    carried.dtype = type.copy_dtype();
    if (type.bits < 8) {  // Only safetensors has these, always in one piece.
        carried.shape = {variable.count() * type.bits / 8};
        carried.pieces.at(0).box = Box::whole(carried.shape);
    }
    return carried;
}

}  // namespace ckptscope::pytorch
