#include "core/model/tensor/dtype.h"

#include <array>

namespace ckptscope {
namespace {

struct Traits {
    std::string_view name;
    DTypeKind kind;
    std::size_t width;
};

// In the order of `DType`.
constexpr auto kTraits = std::to_array<Traits>({
    {"bool", DTypeKind::Bool, 1},
    {"int8", DTypeKind::Signed, 1},
    {"int16", DTypeKind::Signed, 2},
    {"int32", DTypeKind::Signed, 4},
    {"int64", DTypeKind::Signed, 8},
    {"uint8", DTypeKind::Unsigned, 1},
    {"uint16", DTypeKind::Unsigned, 2},
    {"uint32", DTypeKind::Unsigned, 4},
    {"uint64", DTypeKind::Unsigned, 8},
    {"float8_e4m3fn", DTypeKind::Float, 1},
    {"float8_e5m2", DTypeKind::Float, 1},
    {"float16", DTypeKind::Float, 2},
    {"bfloat16", DTypeKind::Float, 2},
    {"float32", DTypeKind::Float, 4},
    {"float64", DTypeKind::Float, 8},
    {"complex64", DTypeKind::Complex, 8},
    {"complex128", DTypeKind::Complex, 16},
    {"qint8", DTypeKind::Signed, 1},
    {"quint8", DTypeKind::Unsigned, 1},
    {"qint16", DTypeKind::Signed, 2},
    {"quint16", DTypeKind::Unsigned, 2},
    {"qint32", DTypeKind::Signed, 4},
    {"string", DTypeKind::String, 0},
    {"opaque", DTypeKind::Opaque, 0},
    {"float8_e4m3fnuz", DTypeKind::Float, 1},
    {"float8_e5m2fnuz", DTypeKind::Float, 1},
});
static_assert(kTraits.size() == static_cast<std::size_t>(DType::Float8E5M2FNUZ) + 1);

const Traits& traits_of(DType dtype) {
    return kTraits.at(static_cast<std::size_t>(dtype));
}

}  // namespace

std::string_view name_of(DType dtype) {
    return traits_of(dtype).name;
}

DTypeKind kind_of(DType dtype) {
    return traits_of(dtype).kind;
}

std::size_t width_of(DType dtype) {
    return traits_of(dtype).width;
}

}  // namespace ckptscope
