#include "tests/app/rank_jobs.h"
#include "tests/support/values.h"

namespace ckptscope::test::sharded {
namespace {

using testing::HasSubstr;
using Optimizer = MegatronJob::Optimizer;

class RankRestore : public RankJobChange {
protected:
    void restore(const std::string& from, std::vector<std::string> options) const {
        options.insert(options.begin(), {"restore", write(job, base), "--in-place", "--from", from});
        change(options);
    }
    void restore(const std::vector<std::string>& options) const { restore(write(job, source), options); }
    void expect_saved(const Model& model) const { expect_save(run / job.save(2), job.files(model)); }

    /// Only a master takes another dtype. verl has none, so its source is cast first.
    std::string half_file() {
        std::string half = out.write("half.safetensors", safetensors_of({source[job.table]}));
        if (!job.name.starts_with("Verl")) {
            return half;
        }
        change({"save", half, "--cast", "float32", "--out", out / "cast.safetensors"});
        return out / "cast.safetensors";
    }

    /// What a restore without the optimizer's state gives.
    Model with_table(const Numbers& values) const {
        Model expected = base;
        expected[job.table].set(values);
        return expected;
    }

    Model source = job.model(1);
    Model base = job.model(2);
};

TEST_P(RankRestore, ReachesEveryHomeAndUndoes) {
    restore({"--match", job.table, "--match", job.other});
    expect_saved(with(with(base, source, job.table), source, job.other));
    change({"undo", run.root()});
    EXPECT_TRUE(tree_of(run / job.save(2)) == job.files(base));
}

TEST_P(RankRestore, RepairsASaveThatIsAllNaN) {
    base = base.all_nan();
    restore({"--match", "*"});
    expect_saved(with(base, source, "*"));
}

TEST_P(RankRestore, TakesRows) {
    restore({"--match", job.table, "--rows", "0,2:4,6"});
    for (const std::uint64_t row : {0U, 2U, 3U, 6U}) {
        base[job.table].take_row(source[job.table], row);
    }
    expect_saved(base);
}

TEST_P(RankRestore, FindsTheRowsWithNaN) {
    base[job.table].take_row(source.all_nan()[job.table], 6);
    restore({"--match", job.table, "--rows", "nonfinite"});
    base[job.table].take_row(source[job.table], 6);
    expect_saved(base);
}

TEST_P(RankRestore, TheMasterFollowsWhenSlotsAreKept) {
    restore({"--match", job.table, "--slots", "keep"});
    expect_saved(with_table(source[job.table].master));
}

TEST_P(RankRestore, TheMasterFollowsWhenSlotsAreZeroed) {
    restore({"--match", job.table, "--slots", "zero"});
    Model expected = with_table(source[job.table].master);
    Weight& table = expected[job.table];
    table.exp_avg = table.exp_avg_sq = Numbers(table.master.size(), 0);
    table.step = 0;
    expect_saved(expected);
}

TEST_P(RankRestore, TakesAWeightFromABfloat16File) {
    restore(half_file(), {"--match", job.table, "--slots", "keep"});
    expect_saved(with_table(source[job.table].copy));
}

TEST_P(RankRestore, TakesRowsFromABfloat16FileAndKeepsTheOtherMastersExact) {
    restore(half_file(), {"--match", job.table, "--rows", "3", "--slots", "keep"});
    base[job.table].take_row(with_table(source[job.table].copy)[job.table], 3);
    expect_saved(base);
}

INSTANTIATE_TEST_SUITE_P(Of, RankRestore,
                         testing::Values(zero_job("Zero2", {2, 7}), zero_job("Zero3", {3, 5}), pipeline_job(),
                                         universal_job(2), universal_job(3), trainer_job(2), peft_job(),
                                         lightning_job(), megatron_job("Megatron", {3, 2, {1, 1}}),
                                         megatron_job("VirtualStages", {1, 2, {0, 1, 1, 0}}),
                                         torch_dist_job("TorchDist", Optimizer::Distributed),
                                         torch_dist_job("FlattenedRanges", Optimizer::FlattenedRanges),
                                         torch_dist_job("Buckets", Optimizer::Buckets),
                                         verl_job("Verl", {.dim = 1}),
                                         verl_job("VerlReplicas", {{2, 3}, {"Replicate", "Shard"}, 0, true})),
                         testing::PrintToStringParamName());

class RankHomes : public RankChange {
protected:
    void expect_restore(const RankJob& job, const Model& base, const std::string& pattern,
                        const RankJob& source_job) const {
        const Model source = source_job.model(1);
        const std::string from = write_tree(out, source_job.name, source_job.files(source));
        const std::string path = write(job, base);
        change({"restore", path, "--from", from, "--match", pattern, "--in-place"});
        expect_save(path, job.files(with(base, source, pattern)));
        run.remove(job.save(base.step));
    }
};

TEST_F(RankHomes, TheSourceMayHaveAnyOtherLayout) {
    expect_restore(zero_job("", {2, 3}), zero_model(2), "*", zero_job("five", {3, 5}));
    expect_restore(zero_job("", {3, 2}), zero_model(2), "*", universal_job(2));
    run.remove("latest");
    expect_restore(megatron_job("", {3}), gpt_model(2), "*", torch_dist_job("buckets", Optimizer::Buckets));
    expect_restore(torch_dist_job("", Optimizer::Buckets), gpt_model(2), "decoder.*",
                   megatron_job("stages", {3, 2, {1, 1}}));
}

TEST_F(RankHomes, ATiedHeadFollowsASourceThatDoesNotStoreIt) {
    expect_restore(megatron_job("", {2, 2, {1, 1}}), gpt_model(2), kWords, megatron_job("one", {}));
}

TEST_F(RankHomes, FrozenWeightsBuffersAndScalarsAreRestored) {
    for (const int stage : {1, 2, 3}) {
        for (const char* name : {"frozen.weight", "scales", "gain"}) {
            SCOPED_TRACE(fmt::format("{} in stage {}", name, stage));
            expect_restore(zero_job("", {stage}), zero_model(2), name, zero_job("source", {}));
        }
    }
}

TEST_F(RankHomes, AnAliasBringsTheMomentsOfItsTwin) {
    for (const auto& [job, alias] : {std::pair(zero_job("", {}), "head.weight"),
                                     {zero_job("", {3}), "head.weight"},
                                     {megatron_job("", {2, 2, {1, 1}}), "output_layer.weight"},
                                     {verl_job("", {}), "lm_head.weight"}}) {
        SCOPED_TRACE(alias);
        const Scratch folder;
        change({"restore", write_tree(folder, "b", job.files(job.model(2))), "--from",
                write_tree(folder, "a", job.files(job.model(1))), "--match", alias, "--out", folder / "c"});
        expect_save(folder / "c", job.files(with(job.model(2), job.model(1), job.table)));
    }
}

TEST_F(RankHomes, NaNInAWorkingCopyAloneIsRepaired) {
    Model base = zero_model(2);
    base["up.weight"].copy[5] = kNaN;
    expect_restore(trainer_job(2), base, "up.weight", trainer_job(3));
}

TEST_F(RankHomes, RepairingTheNaNRowsRoundsASpoiledWorkingCopyAnew) {
    const RankJob job = zero_job("", {});
    Model base = zero_model(2);
    base["up.weight"].copy[5] = kNaN;
    const std::string from = write(job, zero_model(1));
    const std::string path = write(job, base);
    change({"restore", path, "--from", from, "--rows", "nonfinite", "--in-place"});
    expect_save(path, job.files(zero_model(2)));
}

TEST_F(RankHomes, NaNInOneFileOfATiedLayerIsRepaired) {
    const RankJob job = pipeline_job();
    const std::string from = write(job, job.model(1));
    const std::string path = write(job, job.model(2));
    const std::string layer = "layer_03-model_states.pt";
    run.write("global_step2/" + layer, job.files(job.model(2).all_nan()).at(layer));
    age(run.root());
    change({"restore", path, "--from", from, "--match", job.table, "--in-place"});
    expect_save(path, job.files(with(job.model(2), job.model(1), job.table)));
}

TEST_F(RankHomes, ACriticIsRestoredApartFromItsActor) {
    const auto files = [](const Model& actor, const Model& critic) {
        Tree all = VerlJob().save(actor);
        all.merge(below("critic", VerlJob{{2}}.role(critic)));
        return all;
    };
    const std::string from = write_tree(run, "global_step_1", files(llama_model(1), llama_model(11)));
    const std::string path = write_tree(run, "global_step_2", files(llama_model(2), llama_model(12)));
    change({"restore", path, "--from", from, "--match", "critic:model.embed_tokens.weight", "--match",
            "model.norm.weight", "--in-place"});
    expect_save(path, files(with(llama_model(2), llama_model(1), "model.norm.weight"),
                            with(llama_model(12), llama_model(11), "model.embed_tokens.weight")));
}

TEST_F(RankHomes, MomentsThatCannotBePlacedAreNotSilentlyKept) {
    const RankJob job = verl_job("", {.is_fsdp1 = true});
    const std::string from = write(job, job.model(1));
    const std::string path = write(job, job.model(2).all_nan());
    EXPECT_THAT(refusal({"restore", path, "--from", from, "--match", "model.q_proj.weight", "--in-place"}),
                HasSubstr("--slots keep"));
    change({"restore", path, "--from", from, "--match", "*", "--in-place"});
    expect_save(path, job.files(with(job.model(2), job.model(1), "*")));
}

TEST_F(RankHomes, ABaseWithALostRankIsRefusedAndASourceGivesWhatIsWhole) {
    const RankJob job = zero_job("", {});
    const std::string lacking = write(job, job.model(1));
    const std::string sound = write(job, job.model(2));
    run.remove("global_step1/" + optimizer_states(2));
    for (const auto& [base, from] : {std::pair(lacking, sound), {sound, lacking}}) {
        EXPECT_THAT(
            refusal({"restore", base, "--from", from, "--match", "down.weight", "--out", out / "new"}),
            HasSubstr(optimizer_states(2)));
    }
    change({"restore", sound, "--from", lacking, "--match", "up.weight", "--out", out / "new"});
    expect_save(out / "new", job.files(with(job.model(2), job.model(1), "up.weight")));
}

/// The last rank's masters of the matrices have a flipped bit, in the last row of `down.weight`.
class CorruptFlatTensor : public RankChange {
protected:
    void prepare(const ZeroJob& zero) {
        job = zero_job("", zero);
        from = write(job, source);
        path = write(job, base);
        const std::string file = optimizer_states(zero.ranks - 1);
        std::string bytes = job.files(base).at(file);
        corrupt_value(bytes, base["down.weight"].master.back());
        run.write("global_step2/" + file, bytes);
        age(run.root());
    }

    /// Either outcome is safe: a refusal, or a result that is still seen to be corrupt.
    void expect_no_fresh_crc(std::vector<std::string> arguments) const {
        arguments.insert(arguments.end(), {"--out", out / "new", "--yes", "--force"});
        const Answer answer = cli(arguments);
        EXPECT_THAT(answer.status == 0 ? messages(verified(open(out / "new"))) : answer.err,
                    HasSubstr("CRC-32"))
            << testing::PrintToString(arguments);
        std::filesystem::remove_all(out / "new");
    }

    RankJob job;
    Model source = zero_model(1);
    Model base = zero_model(2);
    std::string from;
    std::string path;
};

TEST_F(CorruptFlatTensor, NeverGetsAFreshCrc) {
    for (const ZeroJob& zero : {ZeroJob{2, 1}, ZeroJob{2, 3}, ZeroJob{3, 2}}) {
        SCOPED_TRACE(fmt::format("stage {} on {} ranks", zero.stage, zero.ranks));
        prepare(zero);
        expect_no_fresh_crc({"save", path});
        expect_no_fresh_crc({"save", path, "--format", "safetensors"});
        expect_no_fresh_crc({"restore", path, "--from", from, "--match", "up.bias"});
        expect_no_fresh_crc({"restore", path, "--from", from, "--match", "up.weight"});
        expect_no_fresh_crc(
            {"restore", path, "--from", from, "--match", "*.weight", "--exclude", "frozen.*", "--rows", "0"});
        expect_no_fresh_crc({"restore", from, "--from", path, "--match", "down.weight"});
        expect_no_fresh_crc({"restore", from, "--from", path, "--match", "down.weight", "--rows", "5"});
        run.remove("global_step1");
        run.remove("global_step2");
    }
}

TEST_F(CorruptFlatTensor, IsRepairedByRestoringAllThatItHolds) {
    prepare({2, 3});
    change({"restore", path, "--from", from, "--match", "down.weight", "--in-place"});
    expect_save(path, job.files(with(base, source, "down.weight")));
}

class MegatronMasters : public RankHomes {
protected:
    static Model with_norms_near_one(std::uint64_t step) {
        Model model = gpt_model(step);
        for (Weight& weight : model.weights) {
            Numbers values = weight.master;
            std::ranges::transform(values, values.begin(), [](float value) { return 1 + (value / 1024); });
            weight.set(weight.name.find("norm") != std::string::npos ? values : weight.master);
        }
        return model;
    }

    std::string half_file() const {
        return out.write("half.safetensors", safetensors_of(gpt_model(1).weights));
    }

    RankJob buckets = torch_dist_job("buckets", Optimizer::Buckets);
};

TEST_F(MegatronMasters, BucketsArePlacedHoweverTheDataRanksCutThem) {
    for (const std::uint64_t data_ranks : {1U, 4U, 16U}) {
        SCOPED_TRACE(data_ranks);
        const RankJob job = torch_dist_job(std::to_string(data_ranks), Optimizer::Buckets, 1, data_ranks);
        expect_restore(job, gpt_model(2), "decoder.layers.0.*", job);
    }
}

TEST_F(MegatronMasters, NormsThatAllRoundToOneAreToldApart) {
    buckets.model = with_norms_near_one;
    for (const char* norm :
         {"decoder.final_layernorm.weight", "decoder.layers.1.mlp.linear_fc1.layer_norm_weight",
          "decoder.layers.0.self_attention.linear_qkv.layer_norm_weight"}) {
        SCOPED_TRACE(norm);
        expect_restore(buckets, buckets.model(2), norm, buckets);
    }
}

TEST_F(MegatronMasters, BiasesThatAreAllZeroAreToldApartOrRefused) {
    Model base = gpt_model(2);
    for (Weight& weight : base.weights) {
        weight.set(weight.name.ends_with(".bias") ? Numbers(weight.master.size(), 0) : weight.master);
    }
    const std::string bias = "decoder.layers.0.mlp.linear_fc1.bias";
    const std::string path = write(buckets, base);
    const Answer answer = cli(
        {"restore", path, "--from", half_file(), "--match", bias, "--slots", "keep", "--in-place", "--yes"});
    if (answer.status == 0) {
        base[bias].set(gpt_model(1)[bias].copy);
    } else {
        EXPECT_THAT(answer.err, HasSubstr("--no-load-optim"));
    }
    expect_save(path, buckets.files(base));
}

TEST_F(MegatronMasters, OneThatCannotBePlacedIsRefused) {
    const RankJob beside = megatron_job("", {.tensor_ranks = 2, .optimizer = Optimizer::Distributed});
    for (const auto& [job, base] : {std::pair(buckets, gpt_model(2).all_nan()), {beside, gpt_model(3)}}) {
        const std::string path = write(job, base);
        for (const char* slots : {"keep", "zero"}) {
            EXPECT_THAT(refusal({"restore", path, "--from", half_file(), "--match", kWords, "--slots", slots,
                                 "--in-place"}),
                        HasSubstr("--no-load-optim"));
        }
    }
}

TEST_F(MegatronMasters, StrippingTheOptimizerLetsSuchARestoreThrough) {
    const RankJob job = megatron_job("", {.tensor_ranks = 2, .optimizer = Optimizer::Distributed});
    const std::string from = write(job, gpt_model(1));
    const std::string path = write(job, gpt_model(2));
    EXPECT_THAT(refusal({"restore", path, "--from", from, "--match", kWords, "--in-place"}),
                HasSubstr("--no-load-optim"));
    change({"restore", path, "--from", from, "--match", kWords, "--strip-optimizer", "--out", out / "new"});
    EXPECT_EQ(differences(contents_of(open(out / "new")), MegatronJob{.optimizer = Optimizer::None}.contents(
                                                              with(gpt_model(2), gpt_model(1), kWords))),
              "");
    EXPECT_EQ(tree_of(out / "new").size(), 2U);
    EXPECT_EQ(messages(verified(open(out / "new"))), "");
}

}  // namespace
}  // namespace ckptscope::test::sharded
