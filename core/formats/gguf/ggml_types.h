#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/bytes.h"
#include "core/model/tensor/dtype.h"

namespace ckptscope::gguf {

// NOLINTBEGIN(readability-identifier-naming): ggml's own names
/// The numbers that a GGUF file stores.
enum class TypeId : std::uint8_t {
    F32 = 0,
    F16 = 1,
    Q4_0 = 2,
    Q4_1 = 3,
    Q5_0 = 6,
    Q5_1 = 7,
    Q8_0 = 8,
    Q8_1 = 9,
    Q2_K = 10,
    Q3_K = 11,
    Q4_K = 12,
    Q5_K = 13,
    Q6_K = 14,
    Q8_K = 15,
    IQ2_XXS = 16,
    IQ2_XS = 17,
    IQ3_XXS = 18,
    IQ1_S = 19,
    IQ4_NL = 20,
    IQ3_S = 21,
    IQ2_S = 22,
    IQ4_XS = 23,
    I8 = 24,
    I16 = 25,
    I32 = 26,
    I64 = 27,
    F64 = 28,
    IQ1_M = 29,
    BF16 = 30,
    TQ1_0 = 34,
    TQ2_0 = 35,
    MXFP4 = 39,
    NVFP4 = 40,
    Q1_0 = 41,
};
// NOLINTEND(readability-identifier-naming)

/// One of ggml's tensor types: plain numbers, or blocks of consecutive values that share their scales.
struct GgmlType {
    TypeId id;
    std::string_view name;
    std::uint64_t block_values;
    std::uint64_t block_bytes;
    /// Opaque for blocks.
    DType dtype = DType::Opaque;

    /// Null if the type is newer than ckptscope, or has been withdrawn.
    static const GgmlType* with_id(std::uint32_t id);
    /// Null if ggml has no such plain type.
    static const GgmlType* plain(DType dtype);

    /// ggml uses Q8_1 and Q8_K only while it computes, and has no decoder for them.
    bool is_decoded() const { return id != TypeId::Q8_1 && id != TypeId::Q8_K; }
};

/// Decodes whole blocks, to the same bits as ggml does.
void decode_blocks(const GgmlType& type, Bytes blocks, std::span<float> out);

}  // namespace ckptscope::gguf
