#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/formats/gguf/codebooks.h"
#include "core/formats/gguf/ggml_types.h"
#include "core/model/tensor/small_floats.h"

// Highway compiles this file once for each instruction set, by including it again.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/formats/gguf/block_decoders.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

// Each decoder unpacks a block's bit fields to one signed byte a value, in loops of fixed length that the
// compiler vectorises. It then multiplies those codes by their scales.
HWY_BEFORE_NAMESPACE();
namespace ckptscope::gguf::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Block = const std::uint8_t* HWY_RESTRICT;
template <std::size_t Count>
using Codes = std::array<std::int8_t, Count>;

constexpr Codes<16> kNonLinear = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/// The 4-bit floats, doubled.
constexpr Codes<16> kFloat4 = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

template <typename T>
HWY_INLINE T at(Block bytes) {
    T value{};
    std::memcpy(&value, bytes, sizeof(T));
    return value;
}

HWY_INLINE float half(Block bytes) {
    return widen_float16(at<std::uint16_t>(bytes));
}

/// `Bits` bits, from bit `shift` on.
template <unsigned Bits>
HWY_INLINE int field(std::uint32_t word, std::size_t shift) {
    return static_cast<int>((word >> shift) & ((1U << Bits) - 1));
}

/// Adds `Bits`-bit fields to the codes, each shifted left by `Up`. A run of `Run` bytes gives its lowest
/// fields first, and then the next fields of the same bytes.
template <unsigned Bits, std::size_t Run, unsigned Up = 0, std::size_t Count>
HWY_INLINE void add_fields(Block bytes, Codes<Count>& codes) {
    constexpr std::size_t kInAByte = 8 / Bits;
    HWY_UNROLL(16)
    for (std::size_t run = 0; run < Count / Run; ++run) {
        for (std::size_t byte = 0; byte < Run; ++byte) {
            const auto bits =
                static_cast<std::uint8_t>(bytes[(run / kInAByte * Run) + byte] >> (run % kInAByte * Bits));
            std::int8_t& code = codes[(run * Run) + byte];
            code = static_cast<std::int8_t>(code + (field<Bits>(bits, 0) << Up));
        }
    }
}

/// Codes that start as `offset`, with the fields of `add_fields` added.
template <std::size_t Count, unsigned Bits, std::size_t Run>
HWY_INLINE Codes<Count> unpacked(Block bytes, std::int8_t offset = 0) {
    Codes<Count> codes{};
    codes.fill(offset);
    add_fields<Bits, Run>(bytes, codes);
    return codes;
}

/// Adds 16 to each of 32 codes whose bit is set.
HWY_INLINE void add_fifth_bits(std::uint32_t bits, Codes<32>& codes) {
    for (std::uint32_t index = 0; index < codes.size(); ++index) {
        codes[index] = static_cast<std::int8_t>(codes[index] + (field<1>(bits, index) << 4U));
    }
}

template <std::size_t Count>
HWY_INLINE Codes<Count> looked_up(Codes<Count> codes, const Codes<16>& table) {
    for (std::int8_t& code : codes) {
        code = table[static_cast<std::uint8_t>(code)];
    }
    return codes;
}

/// Writes `scale * code - minimum` for group number `group` of `Size` codes.
template <std::size_t Size>
HWY_INLINE void scale(const std::int8_t* codes, std::size_t group, float factor, float minimum, float* out) {
    const hn::CappedTag<float, Size> floats;
    const hn::Rebind<std::int32_t, decltype(floats)> words;
    const hn::Rebind<std::int8_t, decltype(floats)> bytes;
    for (std::size_t index = group * Size; index < (group + 1) * Size; index += hn::Lanes(floats)) {
        const auto code = hn::ConvertTo(floats, hn::PromoteTo(words, hn::LoadU(bytes, codes + index)));
        hn::StoreU(hn::Sub(hn::Mul(hn::Set(floats, factor), code), hn::Set(floats, minimum)), floats,
                   out + index);
    }
}

HWY_INLINE float times(float factor, int count) {
    return factor * static_cast<float>(count);
}

// ---- Blocks with one scale

HWY_INLINE void q4_0(Block b, float* out) {
    scale<32>(unpacked<32, 4, 16>(b + 2, -8).data(), 0, half(b), 0, out);
}

HWY_INLINE void q4_1(Block b, float* out) {
    scale<32>(unpacked<32, 4, 16>(b + 4).data(), 0, half(b), -half(b + 2), out);
}

HWY_INLINE void q5_0(Block b, float* out) {
    Codes<32> codes = unpacked<32, 4, 16>(b + 6, -16);
    add_fifth_bits(at<std::uint32_t>(b + 2), codes);
    scale<32>(codes.data(), 0, half(b), 0, out);
}

HWY_INLINE void q5_1(Block b, float* out) {
    Codes<32> codes = unpacked<32, 4, 16>(b + 8);
    add_fifth_bits(at<std::uint32_t>(b + 4), codes);
    scale<32>(codes.data(), 0, half(b), -half(b + 2), out);
}

HWY_INLINE void q8_0(Block b, float* out) {
    scale<32>(reinterpret_cast<const std::int8_t*>(b + 2), 0, half(b), 0, out);
}

HWY_INLINE void iq4_nl(Block b, float* out) {
    scale<32>(looked_up(unpacked<32, 4, 16>(b + 2), kNonLinear).data(), 0, half(b), 0, out);
}

HWY_INLINE void mxfp4(Block b, float* out) {
    // 2^(b[0] - 128), whose two smallest values are subnormal.
    const std::uint32_t bits = b[0] < 2 ? 0x00200000U << b[0] : (b[0] - 1U) << 23U;
    scale<32>(looked_up(unpacked<32, 4, 16>(b + 1), kFloat4).data(), 0, std::bit_cast<float>(bits), 0, out);
}

HWY_INLINE void q1_0(Block b, float* out) {
    Codes<128> codes{};
    for (std::size_t index = 0; index < codes.size(); ++index) {
        codes[index] = static_cast<std::int8_t>((2 * field<1>(b[2 + (index / 8)], index % 8)) - 1);
    }
    scale<128>(codes.data(), 0, half(b), 0, out);
}

HWY_INLINE void tq2_0(Block b, float* out) {
    scale<256>(unpacked<256, 2, 32>(b, -1).data(), 0, half(b + 64), 0, out);
}

/// A byte is a fraction of 256, whose first digits in base 3 are the values.
HWY_INLINE void tq1_0(Block b, float* out) {
    constexpr std::array<std::array<std::size_t, 3>, 3> kRuns = {{{0, 32, 5}, {32, 16, 5}, {48, 4, 4}}};
    Codes<256> codes{};
    std::size_t next = 0;
    for (const auto& [first, length, digits] : kRuns) {
        for (std::size_t digit = 0, power = 1; digit < digits; ++digit, power *= 3) {
            for (std::size_t byte = first; byte < first + length; ++byte) {
                codes[next++] =
                    static_cast<std::int8_t>((static_cast<std::uint8_t>(b[byte] * power) * 3 / 256) - 1);
            }
        }
    }
    scale<256>(codes.data(), 0, half(b + 52), 0, out);
}

// ---- Blocks with a scale for each group of values

HWY_INLINE void nvfp4(Block b, float* out) {
    const Codes<64> codes = looked_up(unpacked<64, 4, 8>(b + 4), kFloat4);
    for (std::size_t group = 0; group < 4; ++group) {
        // The scale has no sign, and ggml reads the code of NaN as 0.
        const auto code = static_cast<std::uint8_t>(field<7>(b[group], 0));
        const float largest = b[group] == 0x7F ? 0 : 480;
        scale<16>(codes.data(), group, (code == 0x7F ? largest : widen_float8_e4m3fn(code)) / 2, 0, out);
    }
}

HWY_INLINE void q2_k(Block b, float* out) {
    const Codes<256> codes = unpacked<256, 2, 32>(b + 16);
    const float factor = half(b + 80);
    const float minimum = half(b + 82);
    for (std::size_t group = 0; group < 16; ++group) {
        scale<16>(codes.data(), group, times(factor, field<4>(b[group], 0)),
                  times(minimum, field<4>(b[group], 4)), out);
    }
}

HWY_INLINE void q3_k(Block b, float* out) {
    Codes<256> codes = unpacked<256, 2, 32>(b + 32, -4);
    add_fields<1, 32, 2>(b, codes);
    Codes<16> scales = unpacked<16, 4, 8>(b + 96, -32);
    add_fields<2, 4, 4>(b + 104, scales);
    const float factor = half(b + 108);
    for (std::size_t group = 0; group < 16; ++group) {
        scale<16>(codes.data(), group, times(factor, scales[group]), 0, out);
    }
}

/// Q4_K and Q5_K start alike: two halves, then eight 6-bit scales and minimums in 12 bytes.
HWY_INLINE void scale_with_minimums(Block b, const Codes<256>& codes, float* out) {
    const float factor = half(b);
    const float minimum = half(b + 2);
    for (std::size_t low = 0; low < 4; ++low) {
        scale<32>(codes.data(), low, times(factor, field<6>(b[4 + low], 0)),
                  times(minimum, field<6>(b[8 + low], 0)), out);
        scale<32>(codes.data(), 4 + low,
                  times(factor, field<4>(b[12 + low], 0) + (16 * field<2>(b[4 + low], 6))),
                  times(minimum, field<4>(b[12 + low], 4) + (16 * field<2>(b[8 + low], 6))), out);
    }
}

HWY_INLINE void q4_k(Block b, float* out) {
    scale_with_minimums(b, unpacked<256, 4, 32>(b + 16), out);
}

HWY_INLINE void q5_k(Block b, float* out) {
    Codes<256> codes = unpacked<256, 4, 32>(b + 48);
    add_fields<1, 32, 4>(b + 16, codes);
    scale_with_minimums(b, codes, out);
}

HWY_INLINE void q6_k(Block b, float* out) {
    Codes<256> codes = unpacked<256, 4, 64>(b, -32);
    add_fields<2, 32, 4>(b + 128, codes);
    const float factor = half(b + 208);
    for (std::size_t group = 0; group < 16; ++group) {
        scale<16>(codes.data(), group, times(factor, at<std::int8_t>(b + 192 + group)), 0, out);
    }
}

HWY_INLINE void iq4_xs(Block b, float* out) {
    const Codes<256> codes = looked_up(unpacked<256, 4, 16>(b + 8), kNonLinear);
    for (std::size_t group = 0; group < 8; ++group) {
        const int count = field<4>(at<std::uint32_t>(b + 4), 4 * group) +
                          (16 * field<2>(at<std::uint16_t>(b + 2), 2 * group));
        scale<32>(codes.data(), group, times(half(b), count - 32), 0, out);
    }
}

// ---- Blocks of indexes into a codebook. Each loop decodes the eight values of one `part`.

/// The eighth sign is not stored: it makes the number of negative values even.
HWY_INLINE std::uint32_t with_eighth_sign(std::uint32_t word, std::size_t shift) {
    const auto seven = static_cast<std::uint32_t>(field<7>(word, shift));
    return seven | ((static_cast<std::uint32_t>(std::popcount(seven)) & 1U) << 7U);
}

template <typename Book>
HWY_INLINE const auto& entry(const Book& book, int low, int high = 0) {
    return book[static_cast<std::size_t>(low) + (256 * static_cast<std::size_t>(high))];
}

HWY_INLINE Codes<8> joined(const Codes<4>& first, const Codes<4>& second) {
    return std::bit_cast<Codes<8>>(std::array{first, second});
}

HWY_INLINE void scale_with_signs(Codes<8> codes, std::uint32_t signs, float factor, float* out) {
    for (std::size_t index = 0; index < codes.size(); ++index) {
        codes[index] = static_cast<std::int8_t>(field<1>(signs, index) != 0 ? -codes[index] : codes[index]);
    }
    scale<8>(codes.data(), 0, factor, 0, out);
}

/// The stored scale n stands for the odd number 2n + 1.
HWY_INLINE float odd_times(float factor, int stored) {
    return times(factor, (2 * stored) + 1);
}

HWY_INLINE void iq2_xxs(Block b, float* out) {
    for (std::size_t part = 0; part < 32; ++part) {
        const Block group = b + 2 + (part / 4 * 8);
        const auto word = at<std::uint32_t>(group + 4);
        scale_with_signs(entry(kIq2XxsCodebook, group[part % 4]), with_eighth_sign(word, 7 * (part % 4)),
                         odd_times(half(b) / 8, field<4>(word, 28)), out + (8 * part));
    }
}

HWY_INLINE void iq2_xs(Block b, float* out) {
    for (std::size_t part = 0; part < 32; ++part) {
        const auto word = at<std::uint16_t>(b + 2 + (2 * part));
        scale_with_signs(entry(kIq2XsCodebook, field<9>(word, 0)), with_eighth_sign(word, 9),
                         odd_times(half(b) / 8, field<4>(b[66 + (part / 4)], part % 4 / 2 * 4)),
                         out + (8 * part));
    }
}

HWY_INLINE void iq2_s(Block b, float* out) {
    for (std::size_t part = 0; part < 32; ++part) {
        scale_with_signs(entry(kIq2SCodebook, b[2 + part], field<2>(b[66 + (part / 4)], 2 * (part % 4))),
                         b[34 + part], odd_times(half(b) / 8, field<4>(b[74 + (part / 4)], part % 4 / 2 * 4)),
                         out + (8 * part));
    }
}

HWY_INLINE void iq3_xxs(Block b, float* out) {
    for (std::size_t part = 0; part < 32; ++part) {
        const auto word = at<std::uint32_t>(b + 66 + (part / 4 * 4));
        scale_with_signs(
            joined(entry(kIq3XxsCodebook, b[2 + (2 * part)]), entry(kIq3XxsCodebook, b[3 + (2 * part)])),
            with_eighth_sign(word, 7 * (part % 4)), odd_times(half(b) / 4, field<4>(word, 28)),
            out + (8 * part));
    }
}

HWY_INLINE void iq3_s(Block b, float* out) {
    for (std::size_t part = 0; part < 32; ++part) {
        const std::uint8_t high = b[66 + (part / 4)];
        scale_with_signs(
            joined(entry(kIq3SCodebook, b[2 + (2 * part)], field<1>(high, 2 * (part % 4))),
                   entry(kIq3SCodebook, b[3 + (2 * part)], field<1>(high, (2 * (part % 4)) + 1))),
            b[74 + part], odd_times(half(b), field<4>(b[106 + (part / 8)], part % 8 / 4 * 4)),
            out + (8 * part));
    }
}

/// An entry of -1, 0 and 1 is moved up or down by an eighth.
HWY_INLINE void scale_with_shift(Codes<8> codes, int is_down, float factor, float* out) {
    for (std::int8_t& code : codes) {
        code = static_cast<std::int8_t>((8 * code) + 1 - (2 * is_down));
    }
    scale<8>(codes.data(), 0, factor / 8, 0, out);
}

HWY_INLINE void iq1_s(Block b, float* out) {
    for (std::size_t part = 0; part < 32; ++part) {
        const auto word = at<std::uint16_t>(b + 34 + (part / 4 * 2));
        scale_with_shift(entry(kIq1Codebook, b[2 + part], field<3>(word, 3 * (part % 4))), field<1>(word, 15),
                         odd_times(half(b), field<3>(word, 12)), out + (8 * part));
    }
}

HWY_INLINE void iq1_m(Block b, float* out) {
    // The block's own scale lies in the top four bits of the four words with the groups' scales.
    const auto words = at<std::array<std::uint16_t, 4>>(b + 48);
    const float factor = widen_float16(
        static_cast<std::uint16_t>(field<4>(words[0], 12) + (field<4>(words[1], 12) * 0x10) +
                                   (field<4>(words[2], 12) * 0x100) + (field<4>(words[3], 12) * 0x1000)));
    for (std::size_t part = 0; part < 32; ++part) {
        const std::uint8_t high = b[32 + (part / 2)];
        scale_with_shift(entry(kIq1Codebook, b[part], field<3>(high, 4 * (part % 2))),
                         field<1>(high, (4 * (part % 2)) + 3),
                         odd_times(factor, field<3>(words[part / 8], part % 8 / 2 * 3)), out + (8 * part));
    }
}

template <void (*Decode)(Block, float*)>
void each_block(const GgmlType& type, Bytes blocks, std::span<float> out) {
    const std::size_t bytes = type.block_bytes;
    const std::size_t values = type.block_values;
    for (std::size_t block = 0, count = out.size() / values; block < count; ++block) {
        Decode(reinterpret_cast<const std::uint8_t*>(blocks.data()) + (block * bytes),
               out.data() + (block * values));
    }
}

void decode(const GgmlType& type, Bytes blocks, std::span<float> out) {
    switch (type.id) {
        case TypeId::Q4_0: each_block<q4_0>(type, blocks, out); break;
        case TypeId::Q4_1: each_block<q4_1>(type, blocks, out); break;
        case TypeId::Q5_0: each_block<q5_0>(type, blocks, out); break;
        case TypeId::Q5_1: each_block<q5_1>(type, blocks, out); break;
        case TypeId::Q8_0: each_block<q8_0>(type, blocks, out); break;
        case TypeId::Q2_K: each_block<q2_k>(type, blocks, out); break;
        case TypeId::Q3_K: each_block<q3_k>(type, blocks, out); break;
        case TypeId::Q4_K: each_block<q4_k>(type, blocks, out); break;
        case TypeId::Q5_K: each_block<q5_k>(type, blocks, out); break;
        case TypeId::Q6_K: each_block<q6_k>(type, blocks, out); break;
        case TypeId::IQ1_S: each_block<iq1_s>(type, blocks, out); break;
        case TypeId::IQ1_M: each_block<iq1_m>(type, blocks, out); break;
        case TypeId::IQ2_XXS: each_block<iq2_xxs>(type, blocks, out); break;
        case TypeId::IQ2_XS: each_block<iq2_xs>(type, blocks, out); break;
        case TypeId::IQ2_S: each_block<iq2_s>(type, blocks, out); break;
        case TypeId::IQ3_XXS: each_block<iq3_xxs>(type, blocks, out); break;
        case TypeId::IQ3_S: each_block<iq3_s>(type, blocks, out); break;
        case TypeId::IQ4_NL: each_block<iq4_nl>(type, blocks, out); break;
        case TypeId::IQ4_XS: each_block<iq4_xs>(type, blocks, out); break;
        case TypeId::TQ1_0: each_block<tq1_0>(type, blocks, out); break;
        case TypeId::TQ2_0: each_block<tq2_0>(type, blocks, out); break;
        case TypeId::MXFP4: each_block<mxfp4>(type, blocks, out); break;
        case TypeId::NVFP4: each_block<nvfp4>(type, blocks, out); break;
        case TypeId::Q1_0: each_block<q1_0>(type, blocks, out); break;
        default: break;
    }
}

}  // namespace
}  // namespace ckptscope::gguf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckptscope::gguf {

HWY_EXPORT(decode);

void decode_blocks(const GgmlType& type, Bytes blocks, std::span<float> out) {
    HWY_DYNAMIC_DISPATCH(decode)(type, blocks, out);
}

}  // namespace ckptscope::gguf
#endif
