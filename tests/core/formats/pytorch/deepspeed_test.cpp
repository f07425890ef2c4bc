#include <fmt/format.h>

#include "tests/core/formats/pytorch/rank_fixture.h"
#include "tests/support/deepspeed_saves.h"
#include "tests/support/values.h"

namespace ckptscope::test::sharded {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class DeepSpeed : public RankReading {
protected:
    DeepSpeed() : RankReading("global_step1") { run.write("latest", name); }

    Model model = zero_model(1);
    Contents contents = ZeroJob::contents(model);
};

TEST_F(DeepSpeed, JoinsAnyNumberOfRanks) {
    for (const int stage : {1, 2, 3}) {
        for (const std::uint64_t ranks : {1U, 2U, 3U, 7U, 11U}) {
            SCOPED_TRACE(fmt::format("stage {} on {} ranks", stage, ranks));
            const Checkpoint save = expect_sound(ZeroJob{stage, ranks}.tag(model), contents);
            EXPECT_EQ(save.format.id, "deepspeed");
        }
    }
}

TEST_F(DeepSpeed, ReadsPaddedMastersAndUnpaddedMoments) {
    expect_sound(ZeroJob{.stage = 1, .ranks = 7, .pads_masters = true}.tag(model), contents);
    expect_sound(ZeroJob{.ranks = 7, .is_elastic = true}.tag(model), contents);
}

TEST_F(DeepSpeed, SlicesCountTheRanksThatHoldAnElement) {
    const auto slices = [](const Checkpoint& save) {
        return std::vector{variable(save, "embed.weight").slice_count(),
                           variable(save, "up.weight").slice_count(), variable(save, "up.bias").slice_count(),
                           variable(save, "gain").slice_count()};
    };
    EXPECT_THAT(slices(opened(ZeroJob{2, 3}.tag(model))), testing::ElementsAre(2, 1, 3, 1));
    EXPECT_THAT(slices(opened(ZeroJob{3, 5}.tag(model))), testing::ElementsAre(5, 4, 4, 1));
}

TEST_F(DeepSpeed, PaddingIsInNoStatistics) {
    for (const int stage : {2, 3}) {
        const Answer stats = cli({"stats", opened(ZeroJob{stage, 7}.tag(model)).path, "--json"});
        const nlohmann::json variables = stats.parsed()["variables"];
        int count = 0;
        for (const nlohmann::json& each : variables) {
            count += each["count"].get<int>();
            EXPECT_EQ(each["nan"], 0) << each;
        }
        EXPECT_EQ(count, (3 * (57 + 5)) + 21 + 10 + 3);
    }
}

TEST_F(DeepSpeed, ListsAPipelinesTiedLayerOnce) {
    const Model layers = pipeline_model(1);
    for (const std::uint64_t ranks : {1U, 3U}) {
        expect_sound(ZeroJob{.stage = 1, .ranks = ranks, .is_pipeline = true}.tag(layers),
                     ZeroJob::contents(layers));
    }
}

TEST_F(DeepSpeed, AUniversalCheckpointHasTheSameNamesInOneSliceEach) {
    for (const int stage : {2, 3}) {
        const Checkpoint save = expect_sound(ZeroJob{stage}.universal_tag(model), contents);
        EXPECT_EQ(variable(save, "embed.weight").slice_count(), 1U);
    }
}

TEST_F(DeepSpeed, OpensInsideATrainersFolder) {
    run.remove("latest");
    name = "checkpoint-1";
    for (const int stage : {2, 3}) {
        EXPECT_EQ(expect_sound(ZeroJob{stage}.trainer_save(model), contents).format.id, "deepspeed");
        expect_sound(ZeroJob{stage}.trainer_save(peft_model(1)), ZeroJob::contents(peft_model(1)));
    }
    expect_loss(ZeroJob().trainer_save(model), "global_step1/" + optimizer_states(0), contents,
                {"down.weight", "frozen.weight", "scales", "up.weight"});
    EXPECT_EQ(open(run / "checkpoint-1/model.safetensors").format.id, "safetensors");
}

TEST_F(DeepSpeed, OpensInsideLightningsFolder) {
    run.remove("latest");
    name = "epoch=0-step=1.ckpt";
    expect_sound(ZeroJob().lightning_save(model), contents);
    expect_loss(ZeroJob().lightning_save(model), "checkpoint/" + optimizer_states(0), contents,
                {"down.weight", "frozen.weight", "scales", "up.weight"});
}

TEST_F(DeepSpeed, ARanksFileOpensByItselfAsATorchFile) {
    const std::string tag = opened(ZeroJob().tag(model)).path;
    const Checkpoint rank = open(tag + "/" + optimizer_states(2));
    EXPECT_EQ(rank.format.id, "torch");
    EXPECT_EQ(contents_of(rank).at("optimizer_state_dict.single_partition_of_fp32_groups.0"),
              described(DType::Float32, {17}, padded(model["down.weight"].master, 7, 17)));
    EXPECT_EQ(open(run.root()).path, tag);
    EXPECT_EQ(open(run / "latest").path, tag);
}

TEST_F(DeepSpeed, RefusesByNameWhatItCannotJoin) {
    const Tree tag = ZeroJob().tag(model);
    for (const auto& [file, cause] : {std::pair("layer_01-model_00-model_states.pt", "tensor parallelism"),
                                      {"layer_0_expert_1_mp_rank_00_model_states.pt", "experts"},
                                      {"expp_rank_0_mp_rank_00_optim_states.pt", "experts"},
                                      {"offloaded_tensors/rank0/0.tensor.swp", "NVMe offload"}}) {
        Tree files = tag;
        files[file] = TorchSave().with_root("}");
        EXPECT_THAT(refusal_of(files), HasSubstr(cause));
    }
    Tree sliced = ZeroJob{.client_state = {{"mp_world_size", pt::number(2)}}}.tag(model);
    sliced["mp_rank_01_model_states.pt"] = sliced.at("mp_rank_00_model_states.pt");
    EXPECT_THAT(refusal_of(sliced), HasSubstr("tensor parallelism"));
    Tree plain = ZeroJob{.client_state = {{"param_shapes", "N"}}}.tag(model);
    std::erase_if(plain, [](const auto& file) { return file.first.ends_with("optim_states.pt"); });
    EXPECT_THAT(refusal_of(plain), HasSubstr("without ZeRO"));
}

TEST_F(DeepSpeed, ALostRankLeavesTheOtherVariablesWhole) {
    expect_loss(ZeroJob().tag(model), optimizer_states(2), contents,
                {"embed.weight", "frozen.weight", "gain", "head.weight", "scales", "up.weight"});
    expect_loss(ZeroJob{3, 5}.tag(model), optimizer_states(4), contents,
                {"frozen.weight", "gain", "scales", "up.bias", "up.weight"});
    expect_loss(ZeroJob{3}.tag(model), "zero_pp_rank_1_mp_rank_00_model_states.pt", contents,
                {"down.weight", "embed.weight", "gain", "head.weight", "scales", "up.bias", "up.weight"});
    expect_loss(ZeroJob().universal_tag(model), "zero/up.weight/fp32.pt", contents,
                {"down.weight", "embed.weight", "frozen.weight", "gain", "head.weight", "scales", "up.bias"});
}

TEST_F(DeepSpeed, ALostRankOfPaddingAloneIsStillDamage) {
    expect_loss(ZeroJob{2, 11}.tag(model), optimizer_states(10), contents,
                {"down.weight", "embed.weight", "frozen.weight", "gain", "head.weight", "scales", "up.bias",
                 "up.weight"});
}

TEST_F(DeepSpeed, ALostLayerFileIsDamage) {
    const Model layers = pipeline_model(1);
    expect_loss(ZeroJob{.stage = 1, .is_pipeline = true}.tag(layers), "layer_02-model_states.pt",
                ZeroJob::contents(layers), {"1.bias", "1.weight", "2.weight", "tied_modules.embed.weight"});
}

TEST_F(DeepSpeed, ATiedLayerWithoutAnyFileIsDamage) {
    Tree files = ZeroJob{.stage = 1, .is_pipeline = true}.tag(pipeline_model(1));
    // DeepSpeed writes no file for a use of the layer that has a `forward_fn`.
    files.erase("layer_03-model_states.pt");
    EXPECT_EQ(findings_in(files), "");
    files.erase("layer_00-model_states.pt");
    EXPECT_THAT(findings_in(files), AllOf(StartsWith("error"), HasSubstr("layer"), HasSubstr("missing")));
}

TEST_F(DeepSpeed, AFileOfAJobWithOtherRanksIsNamed) {
    // The last pair has tensors whose lengths would fit.
    for (const auto& [job, other, rank] : {std::tuple(ZeroJob{2, 3}, ZeroJob{2, 2}, 1U),
                                           {ZeroJob{3, 3}, ZeroJob{3, 4}, 2U},
                                           {ZeroJob{2, 3}, ZeroJob{2, 2}, 0U},
                                           {ZeroJob{2, 7}, ZeroJob{2, 8}, 6U}}) {
        SCOPED_TRACE(fmt::format("rank {} of {} in a job of {}", rank, other.ranks, job.ranks));
        Tree files = job.tag(model);
        files[optimizer_states(rank)] = other.tag(zero_model(2)).at(optimizer_states(rank));
        EXPECT_THAT(whole_despite(files, optimizer_states(rank), contents), testing::Contains("scales"));
    }
}

TEST_F(DeepSpeed, AFileOfAnotherKindIsNamed) {
    for (const std::string& foreign : {pt::torch_dict(pt::weights_at(1)), std::string("<html>404</html>")}) {
        Tree files = ZeroJob().tag(model);
        files[optimizer_states(2)] = foreign;
        EXPECT_THAT(whole_despite(files, optimizer_states(2), contents), testing::Contains("up.weight"));
    }
}

// A tag that is used again is overwritten in place, so an interrupted save leaves such a mixture.
TEST_F(DeepSpeed, AFileOfAnotherStepIsNamed) {
    for (const auto& [stage, file] : {std::pair(2, optimizer_states(2)),
                                      {3, optimizer_states(2)},
                                      {3, "zero_pp_rank_2_mp_rank_00_model_states.pt"}}) {
        Tree files = ZeroJob{stage}.tag(model);
        files[file] = ZeroJob{stage}.tag(zero_model(2)).at(file);
        EXPECT_THAT(findings_in(files), AllOf(HasSubstr("error"), HasSubstr(file))) << "stage " << stage;
    }
}

TEST_F(DeepSpeed, WarnsOfAStaleWorkingCopy) {
    model["up.weight"].copy[5] = 2;
    EXPECT_THAT(
        findings_in(ZeroJob().tag(model)),
        AllOf(StartsWith("warning"), HasSubstr("working copy of up.weight "), Not(HasSubstr("error"))));
    Tree gathered = ZeroJob{3}.trainer_save(zero_model(1));
    gathered["model.safetensors"] = safetensors_of(model.weights);
    name = "checkpoint-1";
    EXPECT_THAT(findings_in(gathered), AllOf(StartsWith("warning"), HasSubstr("working copy of up.weight ")));
}

TEST_F(DeepSpeed, WarnsWhereTheStagesDisagreeOnATiedLayer) {
    const ZeroJob job{.stage = 1, .is_pipeline = true};
    Model other = pipeline_model(1);
    other["tied_modules.embed.weight"].exp_avg[0] = 2;
    Tree files = job.tag(pipeline_model(1));
    files[optimizer_states(0, 1)] = job.tag(other).at(optimizer_states(0, 1));
    EXPECT_THAT(findings_in(files),
                AllOf(StartsWith("warning"), HasSubstr("tied_modules.embed.weight.exp_avg")));
}

TEST_F(DeepSpeed, NaNInAWorkingCopyAloneIsAnError) {
    model["up.weight"].copy[5] = kNaN;
    EXPECT_THAT(findings_in(ZeroJob().tag(model)),
                AllOf(StartsWith("error"), HasSubstr("mp_rank_00_model_states.pt"),
                      HasSubstr("working copy of up.weight holds NaN")));
}

TEST_F(DeepSpeed, AWrongCrcOfAFlatTensorIsFound) {
    for (const int stage : {2, 3}) {
        Tree files = ZeroJob{stage}.tag(model);
        corrupt_value(files[optimizer_states(2)], model["down.weight"].master.back());
        EXPECT_THAT(findings_in(files), AllOf(StartsWith("error"), HasSubstr(optimizer_states(2))));
    }
}

}  // namespace
}  // namespace ckptscope::test::sharded
