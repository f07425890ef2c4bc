#pragma once

#include <fmt/format.h>

#include "tests/app/change_fixture.h"
#include "tests/support/deepspeed_saves.h"
#include "tests/support/megatron_saves.h"
#include "tests/support/rank_comparison.h"
#include "tests/support/verl_saves.h"

// A change is right if its files are the ones that the job would have saved with the new values. That covers
// every home of a weight, and every byte that must stay.
namespace ckptscope::test::sharded {

/// One way in which ranks save a run.
struct RankJob {
    std::string name;
    std::function<Model(std::uint64_t)> model;
    std::function<Tree(const Model&)> files;
    /// A format for a save's name, given its step.
    std::string save_name;
    /// The file that names the save to resume from, if there is one.
    std::string tracker;
    /// A trained matrix of at least seven rows, tied if the model has a tie, and another trained weight.
    std::string table;
    std::string other;

    std::string save(std::uint64_t step) const { return fmt::format(fmt::runtime(save_name), step); }
    std::string naming(std::uint64_t step) const {
        return tracker == "latest" ? save(step) : std::to_string(step);
    }
    friend void PrintTo(const RankJob& job, std::ostream* out) { *out << job.name; }
};

inline constexpr const char* kTracker = "latest_checkpointed_iteration.txt";

inline RankJob zero_job(const std::string& name, const ZeroJob& job) {
    return {name,           zero_model, std::bind_front(&ZeroJob::tag, job), "global_step{}", "latest",
            "embed.weight", "up.bias"};
}

inline RankJob pipeline_job() {
    return {"Pipeline",      pipeline_model, zero_job("", {.stage = 1, .is_pipeline = true}).files,
            "global_step{}", "latest",       "tied_modules.embed.weight",
            "2.weight"};
}

inline RankJob universal_job(int stage) {
    RankJob job = zero_job(fmt::format("Universal{}", stage), {});
    job.files = std::bind_front(&ZeroJob::universal_tag, ZeroJob{stage});
    job.save_name += "_universal";
    job.tracker = "";
    return job;
}

inline RankJob trainer_job(int stage) {
    return {fmt::format("Trainer{}", stage),
            zero_model,
            [stage](const Model& model) { return ZeroJob{stage}.trainer_save(model); },
            "checkpoint-{}",
            "",
            "embed.weight",
            "up.bias"};
}

inline RankJob peft_job() {
    return {"Peft",
            peft_model,
            trainer_job(2).files,
            "checkpoint-{}",
            "",
            "base_model.model.score.modules_to_save.default.weight",
            "base_model.model.q.lora_*"};
}

inline RankJob lightning_job() {
    return {"Lightning",
            zero_model,
            std::bind_front(&ZeroJob::lightning_save, ZeroJob()),
            "epoch=0-step={}.ckpt",
            "",
            "embed.weight",
            "up.bias"};
}

inline RankJob megatron_job(const std::string& name, const MegatronJob& job,
                            Tree (MegatronJob::*format)(const Model&) const = &MegatronJob::rank_files) {
    return {name,
            [](std::uint64_t step) { return gpt_model(step); },
            std::bind_front(format, job),
            "iter_{:07}",
            kTracker,
            kWords,
            "decoder.layers.1.mlp.*"};
}

inline RankJob torch_dist_job(const std::string& name, MegatronJob::Optimizer optimizer,
                              std::uint64_t tensor_ranks = 2, std::uint64_t data_ranks = 2) {
    return megatron_job(name,
                        {.tensor_ranks = tensor_ranks,
                         .data_ranks = data_ranks,
                         .optimizer = optimizer,
                         .has_common_file = optimizer != MegatronJob::Optimizer::Buckets},
                        &MegatronJob::torch_dist);
}

inline RankJob verl_job(const std::string& name, const VerlJob& job) {
    return {name,
            llama_model,
            std::bind_front(&VerlJob::save, job),
            "global_step_{}",
            kTracker,
            "model.embed_tokens.weight",
            "model.k_proj.weight"};
}

class RankChange : public ChangeTest {
protected:
    /// Returns the save's path.
    std::string write(const RankJob& job, const Model& model) const {
        if (!job.tracker.empty()) {
            run.write(job.tracker, job.naming(model.step));
        }
        const std::string path = write_tree(run, job.save(model.step), job.files(model));
        age(path, std::chrono::hours(20) - std::chrono::hours(model.step));
        return path;
    }

    /// `base` with the weights of this name, or with this prefix and `*`, from `source`.
    static Model with(Model base, Model source, const std::string& pattern) {
        for (Weight& weight : base.weights) {
            if (pattern.ends_with('*') ? weight.name.starts_with(pattern.substr(0, pattern.size() - 1))
                                       : weight.name == pattern) {
                weight = source[weight.name];
            }
        }
        return base;
    }

    static void expect_save(const std::string& path, const Tree& files) {
        ASSERT_TRUE(std::filesystem::is_directory(path)) << path;
        EXPECT_EQ(differences(path, files), "");
        EXPECT_EQ(messages(verified(open(path))), "");
    }
};

// NOLINTNEXTLINE(misc-multiple-inheritance): googletest adds a parameter this way
class RankJobChange : public RankChange, public testing::WithParamInterface<RankJob> {
protected:
    const RankJob& job = GetParam();
};

}  // namespace ckptscope::test::sharded
