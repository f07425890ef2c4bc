#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/limits.h"
#include "core/codec/json_text.h"
#include "core/formats/pytorch/quantized/schemes.h"
#include "core/formats/pytorch/quantized/stored_tensor.h"

namespace ckptscope::pytorch {
namespace {

/// The tensors are the codes, `quant_state`, `quant_map` and `absmax`. If the scales are quantized too,
/// `nested_quant_map` and `nested_absmax` follow.
struct BlockwiseLayout {
    /// Blocks run across rows.
    std::uint64_t block_size = 0;
    /// 0 unless the scales are quantized.
    std::uint64_t nested_block_size = 0;
    float nested_offset = 0;
};

class BlockwiseDecoder final : public RowDecoder {
public:
    BlockwiseDecoder(const BlockwiseLayout& layout, const StoredEncoding& encoding, ReadContext& context)
        : RowDecoder(layout.block_size),
          layout_(&layout),
          codes_(encoding.tensors[0], context),
          scales_(encoding.tensors[3], context) {
        const Values map = read_box(encoding.tensors[2], Box::whole(encoding.tensors[2].shape), context);
        for (std::size_t code = 0; code < values_.size(); ++code) {
            values_[code] = static_cast<float>(map.number(code));
        }
        if (layout.nested_block_size > 0) {
            nested_map_.emplace(encoding.tensors[4], context);
            nested_scales_.emplace(encoding.tensors[5], context);
        }
    }

private:
    float scale_of(std::uint64_t block) {
        if (!nested_map_ || !nested_scales_) {
            return scales_.scale(block);
        }
        nested_map_->bytes(0, 1);  // Keeps the whole map in memory.
        const float product = nested_map_->scale(scales_.bytes(block, 1)[0]) *
                              nested_scales_->scale(block / layout_->nested_block_size);
        return product + layout_->nested_offset;
    }

    void decode(std::uint64_t row, std::uint64_t column, std::span<float> out) override {
        const float scale = scale_of(row);
        const std::uint64_t first = (row * layout_->block_size) + column;
        const std::span bytes = codes_.bytes(first / 2, divide_rounding_up((first % 2) + out.size(), 2));
        for (std::size_t place = first % 2; float& value : out) {
            // The high half of a byte comes first.
            value = values_[(unsigned{bytes[place / 2]} >> (place % 2 == 0 ? 4U : 0U)) & 15U] * scale;
            ++place;
        }
    }

    const BlockwiseLayout* layout_;
    StoredTensor codes_;
    StoredTensor scales_;
    std::optional<StoredTensor> nested_map_;
    std::optional<StoredTensor> nested_scales_;
    std::array<float, 16> values_{};
};

nlohmann::json read_quant_state(const Variable& state, const std::string& path) {
    if (state.dtype != DType::UInt8 || state.count() > limits::kNameBytes) {
        return nullptr;
    }
    JobContext job;
    ReadContext context(job);
    return parse_json_object(chars_of(read_box(state, Box::whole(state.shape), context).bytes()), path);
}

}  // namespace

std::optional<Variable> bitsandbytes_weight(const Candidate& candidate) {
    const Variable& codes = *candidate.tensor;
    const Variable* nf4 = candidate.find(codes.name + ".quant_state.bitsandbytes__nf4");
    const Variable* stated =
        nf4 != nullptr ? nf4 : candidate.find(codes.name + ".quant_state.bitsandbytes__fp4");
    if (stated == nullptr) {
        return std::nullopt;
    }
    const auto misfit = [&] {
        return candidate.undecodable("the quant_state or the scales do not fit the weights");
    };
    const nlohmann::json state = read_quant_state(*stated, candidate.checkpoint->path);
    const std::vector<std::int64_t> lengths =
        integers_in(member_of(state, "shape")).value_or(std::vector<std::int64_t>());
    const Shape shape(lengths.begin(), lengths.end());
    const BlockwiseLayout layout{
        .block_size = count_in(member_of(state, "blocksize")).value_or(0),
        .nested_block_size = count_in(member_of(state, "nested_blocksize")).value_or(0),
        .nested_offset = static_cast<float>(number_in(member_of(state, "nested_offset")).value_or(0))};
    if (layout.block_size == 0 || shape.empty() || !is_possible(shape) ||
        codes.bytes() != divide_rounding_up(element_count(shape), 2)) {
        throw misfit();
    }
    std::vector<Variable> tensors = {codes, *stated};
    const auto add = [&](const char* ending, DType dtype, std::uint64_t count) {
        const Variable* tensor = candidate.find(codes.name + ending);
        tensors.push_back(tensor != nullptr && tensor->dtype == dtype && tensor->count() == count
                              ? *tensor
                              : throw misfit());
    };
    const std::uint64_t blocks = divide_rounding_up(element_count(shape), layout.block_size);
    add(".quant_map", DType::Float32, 16);
    add(".absmax", layout.nested_block_size > 0 ? DType::UInt8 : DType::Float32, blocks);
    if (layout.nested_block_size > 0) {
        add(".nested_quant_map", DType::Float32, 256);
        add(".nested_absmax", DType::Float32, divide_rounding_up(blocks, layout.nested_block_size));
    }
    StoredEncoding encoding{
        .name = nf4 != nullptr ? "NF4" : "FP4",
        .parameters = fmt::format("{} blocks of {}{}", name_of(codes.dtype), layout.block_size,
                                  layout.nested_block_size > 0 ? " and nested scales" : ""),
        .tensors = std::move(tensors)};
    return decoded_weight(codes.name, shape, std::move(encoding),
                          [layout](const StoredEncoding& stored, ReadContext& context) {
                              return std::make_unique<BlockwiseDecoder>(layout, stored, context);
                          });
}

}  // namespace ckptscope::pytorch
