#include "tests/support/quantized_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "core/model/tensor/small_floats.h"
#include "tests/support/builders.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

std::vector<unsigned> random_codes(std::uint64_t count, unsigned bits, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<unsigned> codes(count);
    std::ranges::generate(codes, [&] { return static_cast<unsigned>(random() % (1U << bits)); });
    return codes;
}

/// Powers of two and their triples, so that every product is exact.
std::vector<float> random_scales(std::uint64_t count, unsigned seed) {
    std::vector<float> scales;
    for (const unsigned code : random_codes(count, 3, seed + 1)) {
        scales.push_back(std::ldexp(code % 2 == 0 ? 1.0F : 3.0F, -static_cast<int>(code)));
    }
    return scales;
}

/// Sets a field in a stream of bits that starts at word `first` and goes on every `stride` words.
void put_field(std::vector<std::uint32_t>& words, std::size_t first, std::size_t stride, std::size_t field,
               unsigned bits, unsigned code) {
    for (std::size_t bit = field * bits; bit < (field + 1) * bits; ++bit, code /= 2) {
        words[first + (bit / 32 * stride)] |= (code % 2) << (bit % 32);
    }
}

std::string bytes_of_codes(const std::vector<unsigned>& codes) {
    return {codes.begin(), codes.end()};
}

}  // namespace

std::string safetensors_with(const std::vector<RawTensor>& tensors) {
    std::vector<std::string> entries;
    std::string data;
    for (const auto& [name, dtype, shape, bytes] : tensors) {
        entries.push_back(fmt::format(R"("{}": {{"dtype": "{}", "shape": [{}], "data_offsets": [{}, {}]}})",
                                      name, dtype, fmt::join(shape, ", "), data.size(),
                                      data.size() + bytes.size()));
        data += bytes;
    }
    return pt::safetensors(fmt::format("{{{}}}", fmt::join(entries, ", ")), data);
}

QuantizedSample fp8_sample(unsigned seed) {
    // Dividing the shapes would give blocks of 3 by 4.
    const std::vector codes = random_codes(std::uint64_t{6} * 8, 6, seed);
    const std::vector scales = random_scales(4, seed);
    QuantizedSample sample{.tensors = {{"fc.weight", "F8_E4M3", {6, 8}, bytes_of_codes(codes)},
                                       {"fc.weight_scale_inv", "F32", {2, 2}, packed(scales)}},
                           .config = R"({"quant_method": "fp8", "weight_block_size": [4, 5]})",
                           .shape = {6, 8}};
    for (std::size_t at = 0; at < codes.size(); ++at) {
        sample.values.push_back(widen_float8_e4m3fn(static_cast<std::uint8_t>(codes[at])) *
                                scales[(at / 8 / 4 * 2) + (at % 8 / 5)]);
    }
    return sample;
}

QuantizedSample int4_sample(unsigned seed) {
    const std::vector codes = random_codes(std::uint64_t{3} * 12, 4, seed);
    const std::vector scales = random_scales(9, seed);
    std::vector<std::uint32_t> words(6);
    QuantizedSample sample{
        .config =
            R"({"quant_method": "compressed-tensors", "config_groups": {"g": {"targets": ["Linear"], "weights": {"num_bits": 4, "group_size": 4}}}})",
        .shape = {3, 12}};
    for (std::size_t at = 0; at < codes.size(); ++at) {
        put_field(words, at / 12 * 2, 1, at % 12, 4, codes[at]);
        sample.values.push_back((codes[at] - 8.0) * scales[at / 4]);
    }
    sample.tensors = {{"fc.weight_packed", "I32", {3, 2}, packed(words)},
                      {"fc.weight_scale", "F32", {3, 3}, packed(scales)},
                      {"fc.weight_shape", "I64", {2}, packed<std::int64_t>({3, 12})}};
    return sample;
}

QuantizedSample mxfp4_sample(unsigned seed) {
    constexpr std::array<double, 8> kSizes = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    const std::vector bytes = random_codes(std::uint64_t{2} * 3 * 32, 8, seed);
    std::vector exponents = random_codes(12, 3, seed);
    std::ranges::for_each(exponents, [](unsigned& exponent) { exponent += 123; });
    QuantizedSample sample{.tensors = {{"fc.weight_blocks", "U8", {2, 3, 2, 16}, bytes_of_codes(bytes)},
                                       {"fc.weight_scales", "U8", {2, 3, 2}, bytes_of_codes(exponents)}},
                           .config = R"({"quant_method": "mxfp4"})",
                           .shape = {2, 64, 3}};
    for (std::size_t at = 0; at < 2 * bytes.size(); ++at) {
        const Index index = unflatten(at, sample.shape);
        const std::size_t stored = (((index[0] * 3) + index[2]) * 64) + index[1];
        const unsigned code = stored % 2 == 0 ? bytes[stored / 2] % 16 : bytes[stored / 2] / 16;
        sample.values.push_back(std::ldexp(code < 8 ? kSizes.at(code) : -kSizes.at(code - 8),
                                           static_cast<int>(exponents[stored / 32]) - 127));
    }
    return sample;
}

QuantizedSample nf4_sample(unsigned seed) {
    const std::vector bytes = random_codes(8, 8, seed);
    const std::vector scales = random_codes(4, 8, seed + 2);
    const std::string state =
        R"({"shape": [3, 5], "blocksize": 4, "nested_blocksize": 2, "nested_offset": 0.5})";
    QuantizedSample sample{
        .tensors = {{"fc.weight", "U8", {8, 1}, bytes_of_codes(bytes)},
                    {"fc.weight.quant_state.bitsandbytes__nf4", "U8", {state.size()}, state},
                    {"fc.weight.quant_map", "F32", {16}, packed(counting(16))},
                    {"fc.weight.absmax", "U8", {4}, bytes_of_codes(scales)},
                    {"fc.weight.nested_quant_map", "F32", {256}, packed(counting(256))},
                    {"fc.weight.nested_absmax", "F32", {2}, packed<float>({0.25, 2})}},
        .config = R"({"quant_method": "bitsandbytes"})",
        .shape = {3, 5}};
    for (std::size_t at = 0; at < 15; ++at) {
        sample.values.push_back((at % 2 == 0 ? bytes[at / 2] / 16 : bytes[at / 2] % 16) *
                                ((scales[at / 4] * (at < 8 ? 0.25 : 2)) + 0.5));
    }
    return sample;
}

QuantizedSample gptq_sample(unsigned bits, bool is_version_2, Shape shape, unsigned seed) {
    const auto [outputs, inputs] = std::pair(shape[0], shape[1]);
    const std::vector codes = random_codes(outputs * inputs, bits, seed);
    const std::vector zeros = random_codes(2 * outputs, bits, seed + 2);
    const std::vector groups = random_codes(inputs, 1, seed + 3);
    const std::vector scales = random_scales(2 * outputs, seed);
    std::vector<std::uint32_t> words(codes.size() * bits / 32);
    std::vector<std::uint32_t> zero_words(zeros.size() * bits / 32);
    for (std::size_t at = 0; at < zeros.size(); ++at) {
        put_field(zero_words, 0, 1, at, bits, zeros[at] - (is_version_2 ? 0 : 1));
    }
    QuantizedSample sample{
        .config = fmt::format(R"({{"quant_method": "gptq", "desc_act": true, "checkpoint_format": "{}"}})",
                              is_version_2 ? "gptq_v2" : "gptq"),
        .shape = std::move(shape)};
    for (std::size_t at = 0; at < codes.size(); ++at) {
        put_field(words, at / inputs, outputs, at % inputs, bits, codes[at]);
        const std::size_t group = (groups[at % inputs] * outputs) + (at / inputs);
        sample.values.push_back(scales[group] * (static_cast<double>(codes[at]) - zeros[group]));
    }
    sample.tensors = {{"fc.qweight", "I32", {inputs * bits / 32, outputs}, packed(words)},
                      {"fc.qzeros", "I32", {2, outputs * bits / 32}, packed(zero_words)},
                      {"fc.scales", "F32", {2, outputs}, packed(scales)},
                      {"fc.g_idx", "I32", {inputs}, packed(groups)}};
    return sample;
}

QuantizedSample awq_sample(Shape shape, unsigned seed) {
    constexpr std::array<std::size_t, 8> kPlaces = {0, 4, 1, 5, 2, 6, 3, 7};
    const auto [outputs, inputs] = std::pair(shape[0], shape[1]);
    const std::vector codes = random_codes(outputs * inputs, 4, seed);
    const std::vector zeros = random_codes(2 * outputs, 4, seed + 2);
    const std::vector scales = random_scales(2 * outputs, seed);
    std::vector<std::uint32_t> words(codes.size() / 8);
    std::vector<std::uint32_t> zero_words(zeros.size() / 8);
    for (std::size_t at = 0; at < zeros.size(); ++at) {
        put_field(zero_words, at / 8, 1, kPlaces.at(at % 8), 4, zeros[at]);
    }
    QuantizedSample sample{
        .config =
            fmt::format(R"({{"quant_method": "awq", "version": "GEMM", "group_size": {}}})", inputs / 2),
        .shape = std::move(shape)};
    for (std::size_t at = 0; at < codes.size(); ++at) {
        const auto [output, input] = std::pair(at / inputs, at % inputs);
        put_field(words, ((input * outputs) + output) / 8, 1, kPlaces.at(output % 8), 4, codes[at]);
        const std::size_t group = (input / (inputs / 2) * outputs) + output;
        sample.values.push_back(scales[group] * (static_cast<double>(codes[at]) - zeros[group]));
    }
    sample.tensors = {{"fc.qweight", "I32", {inputs, outputs / 8}, packed(words)},
                      {"fc.qzeros", "I32", {2, outputs / 8}, packed(zero_words)},
                      {"fc.scales", "F32", {2, outputs}, packed(scales)}};
    return sample;
}

namespace gg {
namespace {

std::string with_length(const std::string& text) {
    return packed<std::uint64_t>({text.size()}) + text;
}
std::string aligned(const std::string& bytes) {
    return bytes + std::string(-bytes.size() % 32, '\0');
}

}  // namespace

std::string text(const std::string& key, const std::string& value) {
    return with_length(key) + packed<std::uint32_t>({8}) + with_length(value);
}

std::string count(const std::string& key, std::uint32_t value) {
    return with_length(key) + packed<std::uint32_t>({4, value});
}

std::string file(const std::vector<std::string>& metadata, const std::vector<Tensor>& tensors) {
    std::string header =
        fmt::format("GGUF{}{}{}", packed<std::uint32_t>({3}),
                    packed<std::uint64_t>({tensors.size(), metadata.size()}), fmt::join(metadata, ""));
    std::string data;
    for (const auto& [name, type, shape, bytes] : tensors) {
        header += with_length(name) + packed<std::uint32_t>({static_cast<std::uint32_t>(shape.size())}) +
                  packed(Shape(shape.rbegin(), shape.rend())) + packed<std::uint32_t>({type}) +
                  packed<std::uint64_t>({data.size()});
        data += aligned(bytes);
    }
    return aligned(header) + data;
}

Tensor floats(std::string name, Shape shape, const std::vector<float>& values) {
    return {.name = std::move(name), .shape = std::move(shape), .bytes = packed(values)};
}

Tensor q8(std::string name, std::uint64_t rows, int first) {
    Tensor tensor{.name = std::move(name), .type = 8, .shape = {rows, 32}};
    for (int at = 0; std::cmp_less(at, 32 * rows); ++at) {
        tensor.bytes += at % 32 == 0 ? packed<std::uint16_t>({0x3800}) : "";
        tensor.bytes += static_cast<char>((2 * first) + at);
    }
    return tensor;
}

}  // namespace gg
}  // namespace ckptscope::test
