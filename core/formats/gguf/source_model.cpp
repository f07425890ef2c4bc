// How convert_hf_to_gguf.py renames and rearranges a Hugging Face model, and how to take that back.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/formats/gguf/gguf_format.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope::gguf {
namespace {

using NameTable = std::map<std::string_view, std::string_view>;

/// The GGUF name of a module within a layer. Empty if it has none.
std::string_view module_in_gguf(std::string_view module, bool has_four_norms) {
    static const NameTable names = {
        {"input_layernorm", "attn_norm"},
        {"post_attention_layernorm", "ffn_norm"},
        {"pre_feedforward_layernorm", "ffn_norm"},
        {"post_feedforward_layernorm", "post_ffw_norm"},
        {"self_attn.q_proj", "attn_q"},
        {"self_attn.k_proj", "attn_k"},
        {"self_attn.v_proj", "attn_v"},
        {"self_attn.qkv_proj", "attn_qkv"},
        {"self_attn.o_proj", "attn_output"},
        {"self_attn.q_norm", "attn_q_norm"},
        {"self_attn.k_norm", "attn_k_norm"},
        {"mlp.gate_proj", "ffn_gate"},
        {"mlp.up_proj", "ffn_up"},
        {"mlp.gate_up_proj", "ffn_up"},
        {"mlp.down_proj", "ffn_down"},
        {"mlp.gate", "ffn_gate_inp"},
        {"mlp.experts.gate_proj", "ffn_gate_exps"},
        {"mlp.experts.up_proj", "ffn_up_exps"},
        {"mlp.experts.down_proj", "ffn_down_exps"},
        {"mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
        {"mlp.shared_expert.up_proj", "ffn_up_shexp"},
        {"mlp.shared_expert.down_proj", "ffn_down_shexp"},
        {"block_sparse_moe.gate", "ffn_gate_inp"},
        {"block_sparse_moe.experts.w1", "ffn_gate_exps"},
        {"block_sparse_moe.experts.w3", "ffn_up_exps"},
        {"block_sparse_moe.experts.w2", "ffn_down_exps"},
    };
    if (has_four_norms && module == "post_attention_layernorm") {
        return "post_attention_norm";
    }
    const auto found = names.find(module);
    return found != names.end() ? found->second : "";
}

/// Where a tensor of the source lies in the GGUF.
struct Counterpart {
    std::string name;
    /// The GGUF stacks a layer's experts in one tensor.
    std::optional<std::uint64_t> expert;
};

std::optional<Counterpart> counterpart_in(const Checkpoint& own, const std::string& name) {
    static const RE2 other_model(R"(vision|visual|audio|encoder\.)", RE2::Latin1);
    static const RE2 in_a_layer(R"((?:.*\.)?layers\.(\d+)\.(?:(.*\.experts)\.(\d+)\.)?(.*)\.(weight|bias))",
                                RE2::Latin1);
    static const RE2 outside(R"((?:(?:\w*model\.)*)(embed_tokens|norm|lm_head)\.(weight|bias))", RE2::Latin1);
    static const NameTable outer = {
        {"embed_tokens", "token_embd"}, {"norm", "output_norm"}, {"lm_head", "output"}};
    std::string layer;
    std::string experts;
    std::string expert;
    std::string module;
    std::string ending;
    if (RE2::FullMatch(name, outside, &module, &ending)) {
        return Counterpart{.name = fmt::format("{}.{}", outer.at(module), ending)};
    }
    if (RE2::PartialMatch(name, other_model) ||
        !RE2::FullMatch(name, in_a_layer, &layer, &experts, &expert, &module, &ending)) {
        return std::nullopt;
    }
    const bool has_four_norms =
        own.index_of(fmt::format("blk.{}.post_attention_norm.weight", layer)).has_value();
    return Counterpart{
        .name = fmt::format("blk.{}.{}.{}", layer,
                            module_in_gguf(experts.empty() ? module : experts + "." + module, has_four_norms),
                            ending),
        .expert = parse_number<std::uint64_t>(expert)};
}

/// Some rows of a tensor, perhaps in another order and with a number added.
struct Rearrangement {
    Variable from;
    std::uint64_t row_length = 1;
    std::uint64_t rows = 0;
    std::uint64_t first_row = 0;
    /// If it is not 0, the GGUF interleaves the two halves of each head of this many rows.
    std::uint64_t head_rows = 0;
    double added = 0;

    std::uint64_t stored_row(std::uint64_t row) const {
        const std::uint64_t in_head = head_rows > 0 ? row % head_rows : 0;
        return first_row + row - in_head +
               (head_rows > 0 ? (in_head % (head_rows / 2) * 2) + (in_head / (head_rows / 2)) : 0);
    }
};

class RearrangedReader final : public ElementReader {
public:
    RearrangedReader(const Rearrangement& how, ReadContext& context)
        : how_(&how), stored_(how.from.pieces[0].source->open(context)) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        for (std::size_t done = 0, length = 0; done < count; done += length) {
            const std::uint64_t column = (first + done) % how_->row_length;
            length = std::min(count - done, how_->row_length - column);
            stored_->read((how_->stored_row((first + done) / how_->row_length) * how_->row_length) + column,
                          length, out, at + done);
        }
        if (how_->added != 0) {
            std::vector<double> sums;
            for (std::size_t index = at; index < at + count; ++index) {
                sums.push_back(out.number(index) + how_->added);
            }
            narrow(sums, out, at);
        }
    }

private:
    const Rearrangement* how_;
    std::unique_ptr<ElementReader> stored_;
};

class RearrangedSource final : public Source {
public:
    explicit RearrangedSource(Rearrangement how) : how_(std::move(how)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<RearrangedReader>(how_, context);
    }
    const StoredEncoding* encoding() const override { return how_.from.encoding(); }
    std::vector<Extent> extents() const override {
        const Extent all = how_.from.pieces[0].source->extents().at(0);
        const std::uint64_t row_bytes = all.length / (how_.from.count() / how_.row_length);
        return {all.part(how_.first_row * row_bytes, how_.rows * row_bytes)};
    }

private:
    Rearrangement how_;
};

/// What the converter does for one architecture.
class Converter {
public:
    explicit Converter(const GgufFile& header)
        : header_(&header), architecture_(header.text_of("general.architecture")) {}

    /// `tensor`, or one of its experts, as it was in the source.
    Variable undone(const Variable& tensor, std::optional<std::uint64_t> expert,
                    const std::string& path) const {
        Variable result = tensor;
        if (tensor.shape.empty() || tensor.count() == 0 || !is_numeric(tensor.dtype)) {
            return result;
        }
        Rearrangement how{
            .from = tensor, .row_length = tensor.count() / tensor.shape[0], .rows = tensor.shape[0]};
        if (expert) {
            result.name.insert(result.name.rfind('.'), fmt::format(".{}", *expert));
            result.shape.erase(result.shape.begin());
            how.first_row = *expert;
            how.rows = 1;
        } else if (tensor.name.ends_with("norm.weight") && is_one_of("gemma.*|nemotron") &&
                   kind_of(tensor.dtype) == DTypeKind::Float) {
            how.added = -1;
        } else if (const std::optional<std::uint64_t> heads = interleaved_heads_of(tensor); !heads) {
            return result;
        } else if (*heads > 0 && how.rows % *heads == 0 && how.rows / *heads % 2 == 0) {
            how.head_rows = how.rows / *heads;
        } else {
            result.pieces[0].source = lost_source(
                {.file = path,
                 .variable = tensor.name,
                 .cause = fmt::format("ckptscope does not know how the architecture \"{}\" orders these rows",
                                      architecture_),
                 .is_unreadable = true});
            return result;
        }
        result.pieces = {
            {.box = Box::whole(result.shape), .source = std::make_shared<RearrangedSource>(std::move(how))}};
        return result;
    }

private:
    bool is_one_of(const char* pattern) const {
        return RE2::FullMatch(architecture_, RE2(pattern, RE2::Latin1));
    }

    /// Nothing if the rows are in the source's order, and 0 if their order is unknown.
    std::optional<std::uint64_t> interleaved_heads_of(const Variable& tensor) const {
        const bool is_key = tensor.name.find(".attn_k.") != std::string::npos;
        if ((!is_key && tensor.name.find(".attn_q.") == std::string::npos) ||
            is_one_of(
                "qwen[23](?:moe|vl)?|gemma[23]?|phi[23]|olmo2|olmoe|nemotron|stablelm|starcoder2|llama4")) {
            return std::nullopt;
        }
        const std::optional<std::uint64_t> heads = header_->count_of(architecture_ + ".attention.head_count");
        const std::optional<std::uint64_t> of_keys =
            header_->count_of(architecture_ + ".attention.head_count_kv");
        return is_one_of("llama|granite(?:moe)?|minicpm|internlm2|olmo")
                   ? (is_key && of_keys ? of_keys : heads).value_or(0)
                   : 0;
    }

    const GgufFile* header_;
    std::string architecture_;
};

}  // namespace

CheckpointPtr GgufOrigin::laid_out_like(const Checkpoint& own, const Checkpoint& source) const {
    const Converter converter(header);
    Checkpoint model{.format = own.format,
                     .path = own.path,
                     .name = own.name,
                     .facts = own.facts,
                     .findings = own.findings};
    std::vector<bool> is_placed(own.variables.size());
    std::set<std::pair<std::size_t, std::optional<std::uint64_t>>> taken;
    for (const Variable& original : source.variables) {
        const std::optional<Counterpart> place =
            own.index_of(original.name) ? std::nullopt : counterpart_in(own, original.name);
        const std::optional<std::size_t> index = place ? own.index_of(place->name) : std::nullopt;
        if (!index || !taken.emplace(*index, place->expert).second) {
            continue;
        }
        const Variable& tensor = own.variables[*index];
        if (!place->expert || (tensor.shape.size() > 1 && place->expert < tensor.shape[0] &&
                               tensor.count() > 0 && is_numeric(tensor.dtype))) {
            model.variables.push_back(converter.undone(tensor, place->expert, own.path));
            model.variables.back().program_name = original.name;
            is_placed[*index] = true;
        }
    }
    if (model.variables.empty()) {
        return nullptr;
    }
    for (std::size_t index = 0; index < own.variables.size(); ++index) {
        if (!is_placed[index] &&
            std::ranges::count(model.variables, own.variables[index].name, &Variable::name) == 0) {
            model.variables.push_back(own.variables[index]);
        }
    }
    std::ranges::sort(model.variables, {}, &Variable::name);
    model.shards = own.shards;
    model.computed_with =
        "laid out like its source, as " + std::string(header.text_of("general.architecture"));
    return std::make_shared<const Checkpoint>(std::move(model));
}

}  // namespace ckptscope::gguf
