#include "core/formats/gguf/ggml_types.h"

#include <algorithm>
#include <array>

namespace ckptscope::gguf {
namespace {

constexpr auto kTypes = std::to_array<GgmlType>({
    {TypeId::F32, "F32", 1, 4, DType::Float32},
    {TypeId::F16, "F16", 1, 2, DType::Float16},
    {TypeId::BF16, "BF16", 1, 2, DType::BFloat16},
    {TypeId::F64, "F64", 1, 8, DType::Float64},
    {TypeId::I8, "I8", 1, 1, DType::Int8},
    {TypeId::I16, "I16", 1, 2, DType::Int16},
    {TypeId::I32, "I32", 1, 4, DType::Int32},
    {TypeId::I64, "I64", 1, 8, DType::Int64},
    {TypeId::Q4_0, "Q4_0", 32, 18},
    {TypeId::Q4_1, "Q4_1", 32, 20},
    {TypeId::Q5_0, "Q5_0", 32, 22},
    {TypeId::Q5_1, "Q5_1", 32, 24},
    {TypeId::Q8_0, "Q8_0", 32, 34},
    {TypeId::Q8_1, "Q8_1", 32, 36},
    {TypeId::Q2_K, "Q2_K", 256, 84},
    {TypeId::Q3_K, "Q3_K", 256, 110},
    {TypeId::Q4_K, "Q4_K", 256, 144},
    {TypeId::Q5_K, "Q5_K", 256, 176},
    {TypeId::Q6_K, "Q6_K", 256, 210},
    {TypeId::Q8_K, "Q8_K", 256, 292},
    {TypeId::IQ1_S, "IQ1_S", 256, 50},
    {TypeId::IQ1_M, "IQ1_M", 256, 56},
    {TypeId::IQ2_XXS, "IQ2_XXS", 256, 66},
    {TypeId::IQ2_XS, "IQ2_XS", 256, 74},
    {TypeId::IQ2_S, "IQ2_S", 256, 82},
    {TypeId::IQ3_XXS, "IQ3_XXS", 256, 98},
    {TypeId::IQ3_S, "IQ3_S", 256, 110},
    {TypeId::IQ4_NL, "IQ4_NL", 32, 18},
    {TypeId::IQ4_XS, "IQ4_XS", 256, 136},
    {TypeId::TQ1_0, "TQ1_0", 256, 54},
    {TypeId::TQ2_0, "TQ2_0", 256, 66},
    {TypeId::MXFP4, "MXFP4", 32, 17},
    {TypeId::NVFP4, "NVFP4", 64, 36},
    {TypeId::Q1_0, "Q1_0", 128, 18},
});

}  // namespace

const GgmlType* GgmlType::with_id(std::uint32_t id) {
    const auto* const found = std::ranges::find(
        kTypes, id, [](const GgmlType& type) { return static_cast<std::uint32_t>(type.id); });
    return found != kTypes.end() ? found : nullptr;
}

const GgmlType* GgmlType::plain(DType dtype) {
    const auto* const found = std::ranges::find(kTypes, dtype, &GgmlType::dtype);
    return found != kTypes.end() && dtype != DType::Opaque ? found : nullptr;
}

}  // namespace ckptscope::gguf
