#include "core/formats/pytorch/megatron/rank_contents.h"

#include <fmt/format.h>

#include <set>

#include "core/base/text.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/megatron/arguments.h"

namespace ckptscope::pytorch::megatron {

namespace {

using Weight = RankContents::Weight;

/// The optimizer keys its state by position: in each group, the model's parameters of one kind, in order.
class SlotMatcher {
public:
    SlotMatcher(RankFile& file, std::vector<Weight>& weights) : file_(&file), weights_(&weights) {
        const Id outer = file.at({"optimizer"});
        const Id inner = file.at(outer, {"optimizer"}) != kAbsent ? file.at(outer, {"optimizer"}) : outer;
        groups_ = file.items(file.at(inner, {"param_groups"}));
        masters_ = file.items(file.at(outer, {"fp32_from_fp16_params"}));
        std::ranges::copy(file.entries(file.at(inner, {"state"})), std::inserter(states_, states_.end()));
        parts_embeddings_ = std::ranges::any_of(
            groups_, [&file](Id group) { return file.is_true(file.at(group, {"is_decoupled_lr"})); });
    }

    /// False unless every tensor fits its weight.
    bool match() {
        for (std::size_t group = 0; group < groups_.size(); ++group) {
            if (!match_group(group)) {
                return false;
            }
        }
        return !groups_.empty() && masters_.size() <= groups_.size();
    }

private:
    bool is_in_group(const Variable& weight, Id group) const {
        const Id multiplier = file_->at(group, {"wd_mult"});
        const auto* decay = file_->pickle().as<double>(
            multiplier != kAbsent ? multiplier : file_->at(group, {"weight_decay"}));
        const bool has_no_decay = weight.name.ends_with(".bias") || weight.shape.size() == 1;
        const bool is_an_embedding =
            ends_with_any(weight.name, {"_embeddings.weight", "output_layer.weight"});
        return kind_of(weight.dtype) == DTypeKind::Float &&
               has_no_decay == (decay != nullptr && *decay == 0) &&
               (parts_embeddings_ && is_an_embedding) ==
                   file_->is_true(file_->at(group, {"is_decoupled_lr"}));
    }

    bool match_group(std::size_t number) {
        std::span<const Id> keys = file_->items(file_->at(groups_[number], {"params"}));
        std::span<const Id> masters = file_->items(number < masters_.size() ? masters_[number] : kAbsent);
        std::set<const Source*> seen;
        for (Weight& weight : *weights_) {
            if (!is_in_group(weight.tensor, groups_[number]) ||
                !seen.insert(weight.tensor.pieces[0].source.get()).second) {
                continue;
            }
            const bool has_master = !masters_.empty() && width_of(weight.tensor.dtype) < sizeof(float);
            if (keys.empty() || (has_master && masters.empty()) || !weight.slots.empty()) {
                return false;
            }
            const auto state = states_.find(file_->pickle().plain_text(keys[0]).value_or(""));
            weight.slots = file_->tensors_in(state != states_.end() ? state->second : kAbsent);
            std::erase_if(weight.slots, [](const Variable& slot) { return slot.name == "step"; });
            if (has_master) {
                weight.slots.emplace_back(file_->tensor(masters[0]).value_or(Variable())).name = kMasterSlot;
                masters = masters.subspan(1);
            }
            keys = keys.subspan(1);
            if (!std::ranges::all_of(weight.slots, [&weight](const Variable& slot) {
                    return slot.shape == weight.tensor.shape && !slot.pieces.empty();
                })) {
                return false;
            }
        }
        return keys.empty() && masters.empty();
    }

    RankFile* file_;
    std::vector<Weight>* weights_;
    std::span<const Id> groups_;
    std::span<const Id> masters_;
    std::map<std::string, Id> states_;
    bool parts_embeddings_ = false;
};

/// `optimizer` may be a list, for a chain of optimizers.
std::vector<Variable> stored_state_in(RankFile& file) {
    const Id stored = file.at({"optimizer"});
    std::vector<Variable> tensors;
    for (std::size_t number = 0;
         const Id outer : file.items(stored).empty() ? std::span(&stored, 1) : file.items(stored)) {
        const std::string scope =
            fmt::format("optimizer{}.", number++ > 0 ? fmt::format("_{}", number - 1) : "");
        for (Variable& tensor : file.tensors_in(outer)) {
            tensor.name.insert(0, scope);
            tensors.push_back(std::move(tensor));
        }
        for (const Id group : file.items(file.at(outer, {"fp32_from_fp16_params"}))) {
            for (const Id id : file.items(group)) {
                if (std::optional<Variable> master = file.tensor(id)) {
                    master->name = fmt::format("{}fp32_from_fp16_params.{}", scope, tensors.size());
                    tensors.push_back(*std::move(master));
                }
            }
        }
    }
    std::erase_if(tensors, [](const Variable& tensor) {
        return tensor.shape.empty() || tensor.name.ends_with(".step");
    });
    return tensors;
}

}  // namespace

RankContents RankContents::in(RankFile& file) {
    RankContents contents;
    const bool has_one_chunk = file.at({"model"}) != kAbsent;
    for (Id chunk = file.at({has_one_chunk ? "model" : "model0"}); chunk != kAbsent;
         chunk = has_one_chunk ? kAbsent : file.at({fmt::format("model{}", contents.chunks)})) {
        for (Variable& tensor : file.tensors_in(chunk)) {
            contents.weights.push_back({.tensor = std::move(tensor), .chunk = contents.chunks});
        }
        ++contents.chunks;
    }
    if (contents.chunks == 0) {
        throw damaged(file.path(), "it has no model");
    }
    const Arguments arguments = Arguments::in(file, file.pickle().root).value_or(Arguments());
    contents.origin = fmt::format(
        "is from iteration {} of a job with {} and {}", file.count(file.at({"iteration"})).value_or(0),
        count_of(arguments.tensor_ranks, "tensor rank"), count_of(arguments.stages, "stage"));
    if (std::vector<Variable> state = stored_state_in(file);
        !state.empty() && !SlotMatcher(file, contents.weights).match()) {
        std::ranges::for_each(contents.weights, [](Weight& weight) { weight.slots.clear(); });
        contents.unmatched = std::move(state);
    }
    return contents;
}

}  // namespace ckptscope::pytorch::megatron
