#include "core/formats/pytorch/megatron/arguments.h"

#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope::pytorch::megatron {

std::optional<Arguments> Arguments::in(const RankFile& file, Id state) {
    const Id args = file.at(state, {"args"});
    if (file.entries(args).empty()) {
        return std::nullopt;
    }
    const auto size = [&](std::string_view name, std::uint64_t usual) {
        const std::uint64_t count = file.count(file.at(args, {name})).value_or(usual);
        return count <= limits::kShards
                   ? std::max(count, usual)
                   : throw damaged(file.path(), std::string(name) + " is impossibly large");
    };
    const auto flag = [&](std::string_view name) { return file.is_true(file.at(args, {name})); };
    const Arguments arguments{
        .tensor_ranks = size("tensor_model_parallel_size", size("model_parallel_size", 1)),
        .stages = size("pipeline_model_parallel_size", 1),
        .data_ranks = size("data_parallel_size", 0) * size("context_parallel_size", 1),
        .expert_ranks = size("expert_model_parallel_size", 1),
        .layers = size("num_layers", 0),
        .is_gated = flag("swiglu") || flag("quick_geglu") || flag("gated_linear_unit"),
        .ties_embeddings = !flag("untie_embeddings_and_output_weights"),
        .has_distributed_optimizer = flag("use_distributed_optimizer"),
        .orders_stages_first = flag("use_tp_pp_dp_mapping")};
    if (arguments.tensor_ranks * arguments.stages > limits::kShards) {
        throw damaged(file.path(), "its arguments give impossibly many ranks");
    }
    return arguments;
}

void Arguments::describe(Checkpoint& checkpoint) const {
    for (const auto& [name, count] :
         {std::pair("Data ranks", data_ranks), {"Tensor ranks", tensor_ranks}, {"Pipeline stages", stages}}) {
        if (count > 0) {
            checkpoint.facts.push_back({.name = name, .value = grouped(count)});
        }
    }
}

RankPosition Arguments::position_of(std::uint64_t global_rank) const {
    const auto if_several = [](std::uint64_t count, std::uint64_t number) {
        return count > 1 ? std::optional(number % count) : std::nullopt;
    };
    const std::uint64_t rest = global_rank / tensor_ranks;
    if (data_ranks == 0) {
        return {};
    }
    return {.data = if_several(data_ranks, orders_stages_first ? rest / stages : rest),
            .tensor = if_several(tensor_ranks, global_rank),
            .pipeline = if_several(stages, orders_stages_first ? rest : rest / data_ranks)};
}

}  // namespace ckptscope::pytorch::megatron
