#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/quantized/schemes.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch {
namespace {

/// Each output has a scale and a zero point for each group of inputs. The tensors are `qweight`, `qzeros`,
/// `scales` and perhaps `g_idx`. They have the outputs on their last axis, so they are the weight transposed.
struct GroupedLayout {
    /// AWQ packs eight outputs into a word. GPTQ packs the inputs of one output into a stream of words.
    bool is_awq = false;
    std::uint64_t bits = 0;
    std::uint64_t outputs = 0;
    std::uint64_t inputs = 0;
    std::uint64_t groups = 0;
    std::uint64_t group_size = 0;
    /// GPTQ stores a zero point less 1, modulo 2^bits.
    std::uint32_t zero_offset = 0;
};

/// A matrix of stored words, whose bits are read along its rows or down its columns.
class PackedWords {
public:
    void read(const Variable& tensor, const Box& box, ReadContext& context) {
        VariableReader(tensor, box, context).read(box, words_);
        width_ = box.shape[1];
    }

    std::uint32_t along_row(std::size_t row, std::size_t bit, std::uint64_t bits) const {
        return field((row * width_) + (bit / 32), 1, bit % 32, bits);
    }
    std::uint32_t down_column(std::size_t column, std::size_t bit, std::uint64_t bits) const {
        return field((bit / 32 * width_) + column, width_, bit % 32, bits);
    }

private:
    /// A 3-bit field may go on in the next word.
    std::uint32_t field(std::size_t word, std::size_t to_next, std::size_t shift, std::uint64_t bits) const {
        const Bytes bytes = words_.bytes();
        const std::uint64_t high = shift + bits > 32 ? load<std::uint32_t>(bytes, 4 * (word + to_next)) : 0;
        return static_cast<std::uint32_t>(((high << 32U) | load<std::uint32_t>(bytes, 4 * word)) >> shift) &
               ((1U << bits) - 1);
    }

    Values words_{DType::Int32};
    std::size_t width_ = 0;
};

class GroupedDecoder final : public RowDecoder {
public:
    GroupedDecoder(const GroupedLayout& layout, const StoredEncoding& encoding, ReadContext& context)
        : RowDecoder(layout.inputs),
          layout_(&layout),
          tensors_(&encoding.tensors),
          context_(&context),
          scales_(encoding.tensors[2].dtype) {
        const Variable* order = tensors_->size() > 3 ? &tensors_->back() : nullptr;
        const Values listed =
            order != nullptr ? read_box(*order, Box::whole(order->shape), context) : Values(DType::Int32);
        for (std::uint64_t input = 0; input < layout.inputs; ++input) {
            const double group =
                order != nullptr
                    ? listed.number(input)
                    : std::floor(static_cast<double>(input) / static_cast<double>(layout.group_size));
            if (order != nullptr && (group < 0 || group >= static_cast<double>(layout.groups))) {
                throw damaged(order->pieces[0].source->extents().at(0).file->path(),
                              fmt::format("its g_idx names group {} of {}", group, layout.groups));
            }
            group_of_.push_back(static_cast<std::uint32_t>(group));
        }
    }

private:
    /// The outputs of a whole number of words, for any number of bits.
    static constexpr std::uint64_t kTileUnit = 32;

    /// An output is a column of the stored tensors, so many neighbouring ones are read together.
    void load_tile(std::uint64_t output) {
        constexpr std::uint64_t kTileValues = 2 * limits::kMiB;
        const GroupedLayout& layout = *layout_;
        count_ = 0;
        first_ = output - (output % kTileUnit);
        const std::uint64_t count =
            std::min(layout.outputs - first_,
                     (divide_rounding_up(kTileValues / kTileUnit, layout.inputs) + 1) * kTileUnit);
        const auto columns = [&](const Variable& tensor, std::uint64_t bits) {
            return Box{.start = {0, first_ * bits / 32}, .shape = {tensor.shape[0], count * bits / 32}};
        };
        const std::vector<Variable>& tensors = *tensors_;
        codes_.read(tensors[0], columns(tensors[0], layout.is_awq ? layout.bits : 32), *context_);
        zeros_.read(tensors[1], columns(tensors[1], layout.bits), *context_);
        scales_ = read_box(tensors[2], columns(tensors[2], 32), *context_);
        count_ = count;
    }

    void decode(std::uint64_t row, std::uint64_t column, std::span<float> out) override {
        if (row < first_ || row >= first_ + count_) {
            load_tile(row);
        }
        const GroupedLayout& layout = *layout_;
        const std::size_t output = row - first_;
        // AWQ stores a word's even outputs first.
        const std::size_t bit =
            layout.bits *
            (layout.is_awq ? output - (output % 8) + (output % 8 / 2) + (output % 2 * 4) : output);
        groups_.clear();
        for (std::size_t group = 0; group < layout.groups; ++group) {
            const std::uint32_t zero =
                (zeros_.along_row(group, bit, layout.bits) + layout.zero_offset) & ((1U << layout.bits) - 1);
            groups_.emplace_back(static_cast<float>(scales_.number((group * count_) + output)),
                                 static_cast<float>(zero));
        }
        for (std::size_t input = column; float& value : out) {
            const std::uint32_t code = layout.is_awq
                                           ? codes_.along_row(input, bit, layout.bits)
                                           : codes_.down_column(output, input * layout.bits, layout.bits);
            const auto [scale, zero] = groups_[group_of_[input++]];
            value = scale * (static_cast<float>(code) - zero);
        }
    }

    const GroupedLayout* layout_;
    const std::vector<Variable>* tensors_;
    ReadContext* context_;
    std::vector<std::uint32_t> group_of_;
    /// The outputs that are in memory.
    std::uint64_t first_ = 0;
    std::uint64_t count_ = 0;
    PackedWords codes_;
    PackedWords zeros_;
    Values scales_;
    /// The scales and the zero points of one output.
    std::vector<std::pair<float, float>> groups_;
};

/// The config's name for the arrangement of the bits. Throws for one that is not decoded.
std::string variant_of(const Candidate& candidate, const std::string& method) {
    if (method != "gptq" && method != "awq") {
        throw candidate.undecodable(method.empty()
                                        ? "no config.json beside the weights says how they are quantized"
                                        : "ckptscope cannot decode " + method);
    }
    std::string variant = candidate.setting("is_marlin_format") == "true" ? "marlin" : "";
    for (const char* key : {"checkpoint_format", "format", method == "awq" ? "version" : "format"}) {
        variant = variant.empty() ? candidate.setting(key) : variant;
    }
    const std::string usual = method == "awq" ? "gemm" : "gptq";
    if (!variant.empty() && variant != usual && (method == "awq" || variant != "gptq_v2")) {
        throw candidate.undecodable(
            fmt::format("ckptscope cannot decode {} in the {} format", method, variant));
    }
    return variant.empty() ? usual : variant;
}

bool fits(const GroupedLayout& layout, const std::vector<Variable>& tensors) {
    const auto has = [](const Variable& tensor, const Shape& shape) {
        return tensor.dtype == DType::Int32 && tensor.shape == shape;
    };
    const std::uint64_t output_words = layout.outputs * layout.bits / 32;
    const Shape codes = layout.is_awq ? Shape{layout.inputs, output_words}
                                      : Shape{layout.inputs * layout.bits / 32, layout.outputs};
    return layout.outputs * layout.bits % 32 == 0 && layout.inputs <= limits::kDecodedBytes / 32 &&
           layout.groups <= layout.inputs && has(tensors[0], codes) &&
           has(tensors[1], {layout.groups, output_words}) && kind_of(tensors[2].dtype) == DTypeKind::Float &&
           (tensors.size() > 3 ? has(tensors[3], {layout.inputs})
                               : divide_rounding_up(layout.inputs, layout.group_size) == layout.groups);
}

}  // namespace

std::optional<Variable> grouped_weight(const Candidate& candidate) {
    const Variable& codes = *candidate.tensor;
    if (!codes.name.ends_with(".qweight")) {
        return std::nullopt;
    }
    const std::string method = candidate.setting("quant_method");
    const std::string variant = variant_of(candidate, method);
    const std::string module = without_ending(codes.name, "qweight");
    const Variable* zeros = candidate.find(module + "qzeros");
    const Variable* scales = candidate.find(module + "scales");
    if (zeros == nullptr || scales == nullptr || codes.shape.size() != 2 || scales->shape.size() != 2 ||
        zeros->shape.size() != 2) {
        throw candidate.undecodable("the scales or the zero points are missing");
    }
    std::vector<Variable> tensors = {codes, *zeros, *scales};
    if (const Variable* order = candidate.find(module + "g_idx")) {
        tensors.push_back(*order);
    }

    // A model may give some layers other bits than its config names, so the shapes decide.
    GroupedLayout layout{.is_awq = method == "awq",
                         .bits = zeros->shape[1] * 32 / scales->shape[1],
                         .outputs = scales->shape[1],
                         .groups = scales->shape[0],
                         .zero_offset = variant == "gptq" ? 1U : 0U};
    if (layout.bits != 4 && (layout.is_awq || (layout.bits != 2 && layout.bits != 3 && layout.bits != 8))) {
        throw candidate.undecodable(
            fmt::format("ckptscope cannot decode {} with {}", method, count_of(layout.bits, "bit")));
    }
    layout.inputs = layout.is_awq ? codes.shape[0] : codes.shape[0] * 32 / layout.bits;
    layout.group_size = parse_number<std::uint64_t>(candidate.setting("group_size")).value_or(0);
    layout.group_size = layout.group_size == 0 || layout.groups == 1 ? layout.inputs : layout.group_size;
    const bool is_reordered = candidate.setting("desc_act") == "true";
    if (!fits(layout, tensors) || (is_reordered && layout.groups > 1 && tensors.size() == 3)) {
        throw candidate.undecodable("the scales or the zero points do not fit the weights");
    }
    StoredEncoding encoding{
        .name = fmt::format("{} {}-bit", layout.is_awq ? "AWQ" : "GPTQ", layout.bits),
        .parameters = fmt::format("{} in the {} format{}{}{}", count_of(layout.groups, "group"), variant,
                                  tensors.size() > 3 ? ", g_idx" : "", is_reordered ? ", desc_act" : "",
                                  candidate.setting("sym") == "true" ? ", sym" : ""),
        .tensors = std::move(tensors)};
    return decoded_weight(module + "weight", {layout.outputs, layout.inputs}, std::move(encoding),
                          [layout](const StoredEncoding& stored, ReadContext& context) {
                              return std::make_unique<GroupedDecoder>(layout, stored, context);
                          });
}

}  // namespace ckptscope::pytorch
