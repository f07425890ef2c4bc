#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/quantized/schemes.h"
#include "core/formats/pytorch/quantized/stored_tensor.h"
#include "core/formats/pytorch/tensor_types.h"

namespace ckptscope::pytorch {
namespace {

/// The rows and the columns that share a scale.
using ScaleBlock = std::pair<std::uint64_t, std::uint64_t>;

/// A matrix, or a stack of them, whose codes are looked up and then multiplied by their block's scale.
struct ScaledLayout {
    std::uint64_t rows = 0;
    std::uint64_t columns = 0;
    /// Where there are two codes in a byte, the low one comes first.
    std::uint64_t codes_in_a_byte = 1;
    std::uint64_t row_bytes = 0;
    ScaleBlock block;
    /// False if one scale serves all the matrices.
    bool has_scales_for_each = true;
    std::array<float, 256> values{};
};

class ScaledDecoder final : public RowDecoder {
public:
    ScaledDecoder(const ScaledLayout& layout, const StoredEncoding& encoding, ReadContext& context)
        : RowDecoder(layout.columns),
          layout_(&layout),
          codes_(encoding.tensors[0], context),
          scales_(encoding.tensors[1], context) {}

private:
    void decode(std::uint64_t row, std::uint64_t column, std::span<float> out) override {
        const ScaledLayout& layout = *layout_;
        const auto [height, width] = layout.block;
        const std::uint64_t matrix = layout.has_scales_for_each ? row / layout.rows : 0;
        const std::uint64_t first_scale =
            ((matrix * divide_rounding_up(layout.rows, height)) + (row % layout.rows / height)) *
            divide_rounding_up(layout.columns, width);
        const std::uint64_t first_byte = column / layout.codes_in_a_byte;
        const std::span bytes =
            codes_.bytes((row * layout.row_bytes) + first_byte,
                         divide_rounding_up(column + out.size(), layout.codes_in_a_byte) - first_byte);
        for (std::size_t done = 0; done < out.size();) {
            const float scale = scales_.scale(first_scale + ((column + done) / width));
            const std::size_t end = std::min(out.size(), done + width - ((column + done) % width));
            for (; layout.codes_in_a_byte == 1 && done < end; ++done) {
                out[done] = layout.values[bytes[done]] * scale;
            }
            for (; done < end; ++done) {
                const std::uint64_t place = (column % 2) + done;
                out[done] = layout.values[(unsigned{bytes[place / 2]} >> (place % 2 * 4)) & 15U] * scale;
            }
        }
    }

    const ScaledLayout* layout_;
    StoredTensor codes_;
    StoredTensor scales_;
};

/// The `weights` of the groups of compressed-tensors that apply to this module. A group that names it wins
/// over one that names its class.
std::vector<const nlohmann::json*> groups_for(const nlohmann::json& config, const std::string& module) {
    std::vector<const nlohmann::json*> by_name;
    std::vector<const nlohmann::json*> by_class;
    for (const nlohmann::json& group : member_of(config, "config_groups")) {
        for (const nlohmann::json& target : member_of(group, "targets")) {
            const std::string text = target.is_string() ? target.get<std::string>() : "";
            if (text == module ||
                (text.starts_with("re:") &&
                 RE2::PartialMatch(module, RE2("^(?:" + text.substr(3) + ")", RE2::Quiet)))) {
                by_name.push_back(&member_of(group, "weights"));
            } else {
                by_class.push_back(&member_of(group, "weights"));
            }
        }
    }
    return by_name.empty() ? by_class : by_name;
}

/// Edge blocks may be short, so dividing the shapes does not give a block's size. Only the config does.
ScaleBlock block_of(const Candidate& candidate, const std::string& module, const ScaledLayout& layout,
                    ScaleBlock counts) {
    const auto evident = [](std::uint64_t length, std::uint64_t count) {
        return count == 1 ? length : static_cast<std::uint64_t>(count == length);
    };
    if (const ScaleBlock block(evident(layout.rows, counts.first), evident(layout.columns, counts.second));
        block.first > 0 && block.second > 0) {
        return block;
    }
    std::vector<nlohmann::json> sizes = {member_of(*candidate.config, "weight_block_size")};
    for (const nlohmann::json* weights : groups_for(*candidate.config, module)) {
        sizes.push_back(member_of(*weights, "block_structure"));
        sizes.push_back(nlohmann::json::array({1, member_of(*weights, "group_size")}));
    }
    std::set<ScaleBlock> fitting;
    for (const nlohmann::json& size : sizes) {
        const std::vector<std::int64_t> lengths = integers_in(size).value_or(std::vector<std::int64_t>());
        if (lengths.size() == 2 && lengths[0] > 0 && lengths[1] > 0) {
            const ScaleBlock block(lengths[0], lengths[1]);
            if (ScaleBlock(divide_rounding_up(layout.rows, block.first),
                           divide_rounding_up(layout.columns, block.second)) == counts) {
                fitting.insert(block);
            }
        }
    }
    return fitting.size() == 1 ? *fitting.begin()
                               : throw candidate.undecodable(
                                     "no config.json beside the weights gives the size of the blocks");
}

void lay_out_scales(const Candidate& candidate, const std::string& module, const Shape& shape,
                    const Variable& scales, ScaledLayout& layout) {
    const TensorType& type = *TensorType::of(scales);
    if (kind_of(scales.dtype) != DTypeKind::Float && scales.dtype != DType::UInt8 &&
        type.torch != "float8_e8m0fnu") {
        throw candidate.undecodable(fmt::format("the scales are {}", type.torch));
    }
    layout.has_scales_for_each = scales.count() > 1;
    Shape counts = layout.has_scales_for_each ? scales.shape : Shape(shape.size(), 1);
    counts.resize(std::max(counts.size(), shape.size()), 1);
    if (counts.size() > shape.size() ||
        (layout.has_scales_for_each && !std::equal(shape.begin(), shape.end() - 2, counts.begin()))) {
        throw candidate.undecodable("the scales do not fit the weights' shapes");
    }
    layout.block = block_of(candidate, module, layout, {counts[counts.size() - 2], counts.back()});
}

std::string_view granularity_of(const ScaledLayout& layout) {
    if (layout.block.second < layout.columns) {
        return layout.block.first == 1 ? "groups" : "blocks";
    }
    if (layout.block.first < layout.rows) {
        return layout.block.first == 1 ? "channel" : "blocks";
    }
    return "tensor";
}

Variable weight_of(std::string name, std::string_view type, const Shape& shape, const ScaledLayout& layout,
                   std::vector<Variable> tensors) {
    const std::string& scales = tensors[1].name;
    StoredEncoding encoding{
        .name = fmt::format("{} {}", type, granularity_of(layout)),
        .parameters =
            fmt::format("{} and a {} for each {} × {}", name_of(tensors[0].dtype),
                        scales.substr(scales.rfind('.') + 1), layout.block.first, layout.block.second),
        .tensors = std::move(tensors)};
    return decoded_weight(std::move(name), shape, std::move(encoding),
                          [layout](const StoredEncoding& stored, ReadContext& context) {
                              return std::make_unique<ScaledDecoder>(layout, stored, context);
                          });
}

/// compressed-tensors' `pack-quantized`: integers with an offset, lowest bits first.
std::optional<Variable> packed_integers(const Candidate& candidate, const std::string& module) {
    const Variable& codes = *candidate.tensor;
    const Variable* scales = candidate.find(module + ".weight_scale");
    const Variable* lengths = candidate.find(module + ".weight_shape");
    if (scales == nullptr || lengths == nullptr || codes.dtype != DType::Int32 || codes.shape.size() != 2 ||
        lengths->shape != Shape{2}) {
        return std::nullopt;
    }
    JobContext job;
    ReadContext context(job);
    const Values stated = read_box(*lengths, Box::whole(lengths->shape), context);
    const Shape shape = {parse_number<std::uint64_t>(stated.text(0)).value_or(0),
                         parse_number<std::uint64_t>(stated.text(1)).value_or(0)};
    std::set<std::uint64_t> fitting;
    for (const nlohmann::json* weights : groups_for(*candidate.config, module)) {
        const std::uint64_t bits = count_in(member_of(*weights, "num_bits")).value_or(0);
        if ((bits == 4 || bits == 8) &&
            codes.shape == Shape{shape[0], divide_rounding_up(shape[1], 32 / bits)}) {
            fitting.insert(bits);
        }
    }
    if (fitting.size() != 1) {
        throw candidate.undecodable("no config.json beside the weights says that they have 4 or 8 bits");
    }
    const std::uint64_t bits = *fitting.begin();
    ScaledLayout layout{
        .rows = shape[0], .columns = shape[1], .codes_in_a_byte = 8 / bits, .row_bytes = 4 * codes.shape[1]};
    std::iota(layout.values.begin(), layout.values.end(), bits == 4 ? -8.0F : -128.0F);
    lay_out_scales(candidate, module, shape, *scales, layout);
    return weight_of(module + ".weight", fmt::format("INT{}", bits), shape, layout,
                     {codes, *scales, *lengths});
}

class Mxfp4Decoder final : public RowDecoder {
public:
    /// The stored shape is [experts, outputs, inputs / 32, 16], and a decoded row is one input's.
    Mxfp4Decoder(const StoredEncoding& encoding, ReadContext& context)
        : RowDecoder(encoding.tensors[0].shape[1]),
          outputs_(encoding.tensors[0].shape[1]),
          groups_(encoding.tensors[0].shape[2]),
          codes_(encoding.tensors[0], context),
          scales_(encoding.tensors[1], context) {
        for (std::size_t exponent = 0; exponent < powers_.size(); ++exponent) {
            powers_[exponent] = power_of_two(static_cast<std::uint8_t>(exponent));
        }
    }

private:
    void decode(std::uint64_t row, std::uint64_t column, std::span<float> out) override {
        constexpr std::array<float, 16> kValues = {0,     0.5,  1,  1.5,  2,  3,  4,  6,
                                                   -0.0F, -0.5, -1, -1.5, -2, -3, -4, -6};
        const std::uint64_t input = row % (32 * groups_);
        const std::uint64_t first_block = ((row / (32 * groups_) * outputs_) + column) * groups_;
        const std::span scales = scales_.bytes(first_block, out.size() * groups_);
        const std::span codes = codes_.bytes(16 * first_block, 16 * scales.size());
        for (std::size_t index = 0; index < out.size(); ++index) {
            const std::size_t block = (index * groups_) + (input / 32);
            out[index] =
                kValues[(unsigned{codes[(16 * block) + (input % 32 / 2)]} >> (input % 2 * 4)) & 15U] *
                powers_[scales[block]];
        }
    }

    std::uint64_t outputs_;
    std::uint64_t groups_;
    StoredTensor codes_;
    StoredTensor scales_;
    std::array<float, 256> powers_{};
};

}  // namespace

std::optional<Variable> scaled_weight(const Candidate& candidate) {
    const Variable& codes = *candidate.tensor;
    if (!codes.is_packed) {
        return std::nullopt;
    }
    const std::string module = codes.name.substr(0, codes.name.rfind('.'));
    const bool is_float8 = kind_of(codes.dtype) == DTypeKind::Float;
    if (!is_float8 && candidate.setting("quant_method") != "compressed-tensors") {
        return std::nullopt;
    }
    for (const char* other :
         {".weight_zero_point", ".weight_g_idx", ".weight_global_scale", ".weight_scale_2"}) {
        if (candidate.checkpoint->index_of(module + other)) {
            throw candidate.undecodable(
                fmt::format("ckptscope cannot decode weights that have a {}", other + 1));
        }
    }
    if (codes.name.ends_with(".weight_packed")) {
        return packed_integers(candidate, module);
    }
    std::vector<const Variable*> scales = {candidate.find(codes.name + "_scale"),
                                           candidate.find(codes.name + "_scale_inv")};
    if (codes.name.ends_with(".weight")) {
        scales.insert(scales.end(),
                      {candidate.find(module + ".scale_weight"), candidate.find(module + ".scale")});
    }
    std::erase(scales, nullptr);
    if (scales.size() != 1 || (!is_float8 && codes.dtype != DType::Int8)) {
        return std::nullopt;
    }
    ScaledLayout layout{.rows = codes.shape[codes.shape.size() - 2],
                        .columns = codes.shape.back(),
                        .row_bytes = codes.shape.back()};
    Values all(codes.dtype, layout.values.size());
    for (std::size_t code = 0; code < all.size(); ++code) {
        all.bytes(code, 1)[0] = static_cast<std::byte>(code);
        layout.values[code] = static_cast<float>(all.number(code));
    }
    lay_out_scales(candidate, module, codes.shape, *scales[0], layout);
    return weight_of(codes.name, is_float8 ? "FP8" : "INT8", codes.shape, layout, {codes, *scales[0]});
}

std::optional<Variable> mxfp4_weight(const Candidate& candidate) {
    const Variable& codes = *candidate.tensor;
    const std::string name = without_ending(codes.name, "_blocks");
    const Variable* scales = name != codes.name ? candidate.find(name + "_scales") : nullptr;
    if (scales == nullptr || codes.dtype != DType::UInt8 || scales->dtype != DType::UInt8 ||
        scales->shape.size() != 3 ||
        codes.shape != Shape{scales->shape[0], scales->shape[1], scales->shape[2], 16}) {
        return std::nullopt;
    }
    const Shape shape = {codes.shape[0], 32 * codes.shape[2], codes.shape[1]};
    if (codes.count() / codes.shape[0] > limits::kDecodedBytes || !is_possible(shape)) {
        throw candidate.undecodable(fmt::format("one expert is larger than {}, which is ckptscope's limit",
                                                byte_text(limits::kDecodedBytes)));
    }
    return decoded_weight(name, shape, {.name = "MXFP4", .tensors = {codes, *scales}},
                          [](const StoredEncoding& stored, ReadContext& context) {
                              return std::make_unique<Mxfp4Decoder>(stored, context);
                          });
}

}  // namespace ckptscope::pytorch
