#include "core/formats/orbax/element_types.h"

#include <algorithm>
#include <array>

namespace ckptscope::orbax {
namespace {

constexpr auto kElementTypes = std::to_array<ElementType>({
    {"bool", "|b1", DType::Bool},
    {"int8", "|i1", DType::Int8},
    {"int16", "<i2", DType::Int16},
    {"int32", "<i4", DType::Int32},
    {"int64", "<i8", DType::Int64},
    {"uint8", "|u1", DType::UInt8},
    {"uint16", "<u2", DType::UInt16},
    {"uint32", "<u4", DType::UInt32},
    {"uint64", "<u8", DType::UInt64},
    {"float16", "<f2", DType::Float16},
    {"float32", "<f4", DType::Float32},
    {"float64", "<f8", DType::Float64},
    {"complex64", "<c8", DType::Complex64},
    {"complex128", "<c16", DType::Complex128},
    {"bfloat16", "", DType::BFloat16},
    {"float8_e4m3fn", "", DType::Float8E4M3FN},
    {"float8_e5m2", "", DType::Float8E5M2},
    {"float8_e4m3fnuz", "", DType::Float8E4M3FNUZ},
    {"float8_e5m2fnuz", "", DType::Float8E5M2FNUZ},
    {"int2", "", DType::Opaque},
    {"int4", "", DType::Opaque},
    {"uint4", "", DType::Opaque},
    {"float4_e2m1fn", "", DType::Opaque},
    {"float8_e3m4", "", DType::Opaque},
    {"float8_e4m3b11fnuz", "", DType::Opaque},
    {"float8_e8m0fnu", "", DType::Opaque},
});

/// Well above the numbers that other formats give their opaque types.
constexpr int kFirstOpaqueType = 20'000;

}  // namespace

const ElementType* ElementType::named(std::string_view name) {
    const auto* const found = std::ranges::find_if(
        kElementTypes, [name](const ElementType& type) { return type.name == name || type.code == name; });
    return found != kElementTypes.end() && !name.empty() ? found : nullptr;
}

const ElementType* ElementType::of(const Variable& variable) {
    const auto* const found = std::ranges::find_if(kElementTypes, [&variable](const ElementType& type) {
        return type.dtype == variable.dtype && type.variable({}).opaque_type == variable.opaque_type;
    });
    return found != kElementTypes.end() ? found : nullptr;
}

Variable ElementType::variable(const Shape& shape) const {
    return {.dtype = dtype,
            .opaque_type =
                dtype == DType::Opaque ? kFirstOpaqueType + static_cast<int>(this - kElementTypes.data()) : 0,
            .shape = shape};
}

}  // namespace ckptscope::orbax
