#include "core/formats/pytorch/parameter_order.h"

#include <array>
#include <map>
#include <ranges>

#include "core/base/text.h"

namespace ckptscope::pytorch {
namespace {

/// For each shape, the first matching weight after the previous match. Shorter than `shapes` if one has none.
std::vector<std::size_t> first_fit(const Checkpoint& checkpoint, const std::vector<const Shape*>& shapes,
                                   const std::vector<std::size_t>& model) {
    std::vector<std::size_t> fit;
    for (const std::size_t weight : model) {
        if (fit.size() < shapes.size() &&
            (shapes[fit.size()] == nullptr || *shapes[fit.size()] == checkpoint.variables[weight].shape)) {
            fit.push_back(weight);
        }
    }
    return fit;
}

/// The modules of each model family. Modules with the same parent are listed in their order. `out_proj` is
/// absent on purpose: models that have it disagree on the order of q, k and v.
constexpr std::array<std::string_view, 3> kUsualModules = {
    // Llama and similar models, GPT-2, BERT and LoRA
    "base_model model transformer bert roberta embed_tokens wte wpe embeddings word_embeddings "
    "position_embeddings token_type_embeddings encoder layers layer h ln_1 self_attn attn attention self "
    "query key value q_proj k_proj v_proj o_proj q_norm k_norm ln_2 mlp intermediate output c_attn c_fc "
    "c_proj gate_proj up_proj down_proj input_layernorm post_attention_layernorm pre_feedforward_layernorm "
    "post_feedforward_layernorm norm ln_f pooler dense LayerNorm lm_head classifier score lora_A lora_B "
    "weight bias",
    // GPT-NeoX
    "gpt_neox embed_in layers input_layernorm post_attention_layernorm attention query_key_value dense mlp "
    "dense_h_to_4h dense_4h_to_h final_layer_norm embed_out weight bias",
    // T5
    "shared encoder decoder block layer SelfAttention EncDecAttention DenseReluDense q k v o "
    "relative_attention_bias wi wi_0 wi_1 wo layer_norm final_layer_norm lm_head weight"};

/// Empty if a name has a module that is not among these.
std::vector<std::string> sorted_by(const std::vector<std::string_view>& modules,
                                   const std::vector<Variable>& variables) {
    std::map<std::vector<std::uint64_t>, std::string> sorted;
    for (const Variable& variable : variables) {
        std::vector<std::uint64_t> ranks;
        for (const std::string_view module : split(variable.name, '.')) {
            const std::optional<std::uint64_t> layer = parse_number<std::uint64_t>(module);
            const auto known = std::ranges::find(modules, module);
            if (!layer && known == modules.end()) {
                return {};
            }
            ranks.push_back(layer.value_or(static_cast<std::uint64_t>(known - modules.begin())));
        }
        sorted.emplace(std::move(ranks), variable.name);
    }
    std::vector<std::string> names;
    std::ranges::move(sorted | std::views::values, std::back_inserter(names));
    return names;
}

}  // namespace

std::optional<LikelyWeights> fit_in_order(const Checkpoint& checkpoint,
                                          const std::vector<std::vector<const Shape*>>& groups,
                                          const std::vector<std::size_t>& model) {
    LikelyWeights likely;
    std::map<std::size_t, std::size_t> claims;
    for (const std::vector<const Shape*>& shapes : groups) {
        const std::vector<std::size_t> front = first_fit(checkpoint, shapes, model);
        if (front.size() < shapes.size()) {
            return std::nullopt;
        }
        // The match is unique where matching from the front and from the back agree.
        const std::vector<std::size_t> back =
            first_fit(checkpoint, {shapes.rbegin(), shapes.rend()}, {model.rbegin(), model.rend()});
        for (std::size_t position = 0; position < front.size(); ++position) {
            const bool agree = front[position] == back[front.size() - 1 - position];
            likely.push_back(agree ? std::optional(front[position]) : std::nullopt);
            if (agree && ++claims[front[position]] > 1) {
                return std::nullopt;
            }
        }
    }
    return likely;
}

std::vector<std::string> in_usual_order(const std::vector<Variable>& variables) {
    for (const std::string_view family : kUsualModules) {
        if (std::vector<std::string> names = sorted_by(split(family, ' '), variables); !names.empty()) {
            return names;
        }
    }
    return {};
}

}  // namespace ckptscope::pytorch
