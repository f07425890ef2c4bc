#include "tests/fuzz/specimen.h"
#include "tests/support/deepspeed_saves.h"
#include "tests/support/megatron_saves.h"
#include "tests/support/verl_saves.h"

namespace ckptscope::test {
namespace sharded {
namespace {

/// Varies the pickle of the first zip in one of a run's files. In a `.distcp` it keeps its length, so that
/// the index stays right.
auto pickle_in(std::function<Tree()> run, std::string name) {
    return [run = std::move(run), name = std::move(name)](const Scratch& folder) {
        const Tree files = run();
        write_tree(folder, ".", files);
        const std::string& bytes = files.at(name);
        const std::size_t end = bytes.find("PK\5\6") + 22;
        const pt::Pairs sound = members_in(bytes.substr(0, end));
        return wrapped(folder, name, sound[0].second,
                       [sound, rest = bytes.substr(end)](const std::string& varied) {
                           pt::Pairs members = sound;
                           members[0].second = varied;
                           members[0].second.resize(rest.empty() ? varied.size() : sound[0].second.size());
                           return pt::zip(members, false, 64) + rest;
                       });
    };
}

auto file_in(std::function<Tree()> run, std::string name) {
    return [run = std::move(run), name = std::move(name)](const Scratch& folder) {
        write_tree(folder, ".", run());
        return whole_file(folder, name);
    };
}

/// Each input is tried many times, so only one weight of each kind stays.
Model without(Model model, std::initializer_list<std::string_view> parts) {
    std::erase_if(model.weights, [parts](const Weight& weight) {
        return std::ranges::any_of(
            parts, [&](std::string_view part) { return weight.name.find(part) != std::string::npos; });
    });
    return model;
}

Tree tracked(const std::string& save, const Tree& files, const std::string& tracker,
             const std::string& text) {
    Tree run = below(save, files);
    run[tracker] = text;
    return run;
}

auto zero_run(const ZeroJob& job, Tree (ZeroJob::*kind)(const Model&) const = &ZeroJob::tag) {
    return [=] {
        return tracked("tag",
                       (job.*kind)(job.is_pipeline ? without(pipeline_model(1), {"bias"})
                                                   : without(zero_model(1), {"up.", "down."})),
                       "latest", "tag");
    };
}

auto megatron_run(const MegatronJob& job, Tree (MegatronJob::*format)(const Model&) const) {
    return [=] {
        Tree files = (job.*format)(without(gpt_model(1, job.stages), {"attention", "bias", "layer_norm"}));
        if (files.contains(".metadata")) {
            files["integrity.json"] = R"({"algorithm": "sha256", "files": {".metadata": "0"}})";
        }
        return tracked("iter_0000001", files, "latest_checkpointed_iteration.txt", "1");
    };
}

auto verl_run(const VerlJob& job) {
    return [=] {
        return tracked("global_step_1", job.save(without(llama_model(1), {"proj"})),
                       "latest_checkpointed_iteration.txt", "1");
    };
}

Specimens of_deepspeed() {
    const auto stage_2 = zero_run({2, 2});
    const auto stage_3 = zero_run({3, 2});
    const auto pipeline = zero_run({.stage = 1, .ranks = 1, .is_pipeline = true});
    const auto universal = zero_run({2, 1}, &ZeroJob::universal_tag);
    const auto trainer = [] { return below("checkpoint-1", ZeroJob{2, 1}.trainer_save(peft_model(1))); };
    return {
        {"deepspeed.module", pickle_in(stage_2, "tag/mp_rank_00_model_states.pt"), "tag", use_ranks},
        {"deepspeed.groups", pickle_in(stage_2, "tag/" + optimizer_states(0)), "tag", use_ranks},
        {"deepspeed.fragments", pickle_in(stage_3, "tag/zero_pp_rank_0_mp_rank_00_model_states.pt"), "tag",
         use_ranks},
        {"deepspeed.pieces", pickle_in(stage_3, "tag/" + optimizer_states(1)), "tag", use_ranks},
        {"deepspeed.stage", pickle_in(pipeline, "tag/mp_rank_01_model_states.pt"), "tag", use_ranks},
        {"deepspeed.layer", pickle_in(pipeline, "tag/layer_03-model_states.pt"), "tag", use_ranks},
        {"deepspeed.universal", pickle_in(universal, "tag/zero/embed.weight/fp32.pt"), "tag", use_ranks},
        {"deepspeed.gathered", file_in(trainer, "checkpoint-1/adapter_model.safetensors"), "checkpoint-1",
         use_ranks},
        {"deepspeed.latest", file_in(zero_run({2, 1}), "latest"), "", use_run, true},
    };
}

Specimens of_megatron() {
    using enum MegatronJob::Optimizer;
    const std::string save = "iter_0000001";
    const auto ranks = megatron_run({2, 1, {1}}, &MegatronJob::rank_files);
    const auto stages = megatron_run({1, 2, {1, 0, 0, 1}}, &MegatronJob::rank_files);
    const auto ranges = megatron_run({.chunks = {1}, .data_ranks = 2, .optimizer = FlattenedRanges},
                                     &MegatronJob::torch_dist);
    const auto buckets = megatron_run({.chunks = {1}, .optimizer = Buckets, .has_common_file = false},
                                      &MegatronJob::torch_dist);
    return {
        {"megatron.rank", pickle_in(ranks, save + "/mp_rank_00/model_optim_rng.pt"), save, use_ranks},
        {"megatron.stage", pickle_in(stages, save + "/mp_rank_00_001/model_optim_rng.pt"), save, use_ranks},
        {"megatron.ranges", file_in(ranges, save + "/.metadata"), save, use_ranks},
        {"megatron.buckets", file_in(buckets, save + "/.metadata"), save, use_ranks},
        {"megatron.common", pickle_in(ranges, save + "/common.pt"), save, use_ranks},
        {"megatron.common_state", pickle_in(buckets, save + "/__0_0.distcp"), save, use_ranks},
        {"megatron.integrity", file_in(buckets, save + "/integrity.json"), save, use_ranks},
        {"megatron.tracker",
         file_in(megatron_run({.chunks = {1}, .optimizer = None}, &MegatronJob::rank_files),
                 "latest_checkpointed_iteration.txt"),
         "", use_run, true},
    };
}

Specimens of_verl() {
    const std::string save = "global_step_1";
    const auto sharded = verl_run({{2}});
    const auto replicated = verl_run({{2, 1}, {"Replicate", "Shard"}, 0, true});
    return {
        {"dtensor.layout", pickle_in(sharded, save + "/actor/model_world_size_2_rank_0.pt"), save, use_ranks},
        {"dtensor.mesh", pickle_in(replicated, save + "/actor/model_world_size_2_rank_1.pt"), save,
         use_ranks},
        {"dtensor.optimizer", pickle_in(sharded, save + "/actor/optim_world_size_2_rank_0.pt"), save,
         use_ranks},
        {"dtensor.tracker",
         file_in(verl_run({.mesh = {1}, .has_optimizer = false}), "latest_checkpointed_iteration.txt"), "",
         use_run, true},
    };
}

}  // namespace
}  // namespace sharded

Specimens rank_specimens() {
    Specimens all;
    for (const auto make : {sharded::of_deepspeed, sharded::of_megatron, sharded::of_verl}) {
        std::ranges::move(make(), std::back_inserter(all));
    }
    return all;
}

}  // namespace ckptscope::test
