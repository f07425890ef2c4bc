#include <fmt/format.h>

#include "tests/core/formats/pytorch/rank_fixture.h"
#include "tests/support/megatron_saves.h"

namespace ckptscope::test::sharded {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using Optimizer = MegatronJob::Optimizer;

class Megatron : public RankReading {
protected:
    Megatron() : RankReading("iter_0000001") { run.write("latest_checkpointed_iteration.txt", "1"); }

    /// The names of the weights that `is_whole` accepts.
    static std::set<std::string> weights_where(const Model& weights, const auto& is_whole) {
        std::set<std::string> all;
        for (const Weight& weight : weights.weights) {
            if (is_whole(weight.name)) {
                all.insert(weight.name);
            }
        }
        return all;
    }

    Model model = gpt_model(1);
};

TEST_F(Megatron, JoinsTensorRanks) {
    for (const bool is_gated : {true, false}) {
        for (const std::uint64_t ranks : {1U, 2U, 3U}) {
            SCOPED_TRACE(fmt::format("{} ranks, gated: {}", ranks, is_gated));
            const MegatronJob job{.tensor_ranks = ranks, .is_gated = is_gated};
            const Checkpoint save = expect_sound(job.rank_files(model), job.contents(model));
            EXPECT_EQ(save.format.id, "megatron");
            EXPECT_EQ(variable(save, "decoder.layers.1.mlp.linear_fc1.weight").slice_count(),
                      is_gated && ranks > 1 ? 2 * ranks : ranks);
            EXPECT_EQ(variable(save, "decoder.final_layernorm.weight").slice_count(), 1U);
        }
    }
}

TEST_F(Megatron, NumbersLayersAcrossEvenUnevenAndVirtualStages) {
    for (const MegatronJob& job :
         {MegatronJob{2, 2, {2, 2}}, MegatronJob{1, 3, {1, 2, 1}}, MegatronJob{1, 3, {0, 3, 1}},
          MegatronJob{1, 2, {1, 1, 1, 1}}, MegatronJob{1, 2, {1, 0, 2, 1}}}) {
        for (const bool is_tied : {true, false}) {
            SCOPED_TRACE(testing::PrintToString(job.chunks));
            const Model layers = gpt_model(1, 4, is_tied);
            const Checkpoint save = expect_sound(job.rank_files(layers), job.contents(layers));
            EXPECT_EQ(save.parameter_count(), (4 * 192) + 4 + (is_tied ? 72 : 144));
        }
    }
}

TEST_F(Megatron, TheDistributedOptimizersFileIsAnUnlistedCompanion) {
    const Tree files = MegatronJob{.tensor_ranks = 2, .optimizer = Optimizer::Distributed}.rank_files(model);
    const Contents weights = MegatronJob{.optimizer = Optimizer::None}.contents(model);
    expect_sound(files, weights);
    expect_loss(files, "mp_rank_01/distrib_optim.pt", weights,
                weights_where(model, [](const std::string& /*name*/) { return true; }));
}

TEST_F(Megatron, ALostTensorRankLeavesTheOtherStageAndTheReplicasWhole) {
    const MegatronJob job{2, 2, {1, 1}};
    for (const char* file : {"mp_rank_00_000/model_optim_rng.pt", "mp_rank_01_000/model_optim_rng.pt"}) {
        std::set<std::string> whole = weights_where(model, [](const std::string& each) {
            return each.starts_with("decoder.layers.1.") || each.find("norm") != std::string::npos ||
                   each.ends_with("fc2.bias");
        });
        whole.insert("output_layer.weight");
        expect_loss(job.rank_files(model), file, job.contents(model), whole);
    }
}

TEST_F(Megatron, ALostStageDoesNotRenumberTheLaterLayers) {
    const Model layers = gpt_model(1, 4, false);
    for (const MegatronJob& job : {MegatronJob{1, 2, {2, 2}}, MegatronJob{1, 2, {1, 3}}}) {
        SCOPED_TRACE(testing::PrintToString(job.chunks));
        Tree files = job.rank_files(layers);
        files.erase("mp_rank_00_000/model_optim_rng.pt");
        EXPECT_THAT(whole_despite(files, "mp_rank_00_000", job.contents(layers)),
                    testing::Contains("decoder.layers.2.mlp.linear_fc2.weight"));
    }
}

TEST_F(Megatron, AFileOfAnotherKindOrJobIsNamed) {
    const MegatronJob job{2};
    const std::string file = "mp_rank_01/model_optim_rng.pt";
    for (const std::string& foreign :
         {pt::torch_dict(pt::weights_at(1)), MegatronJob{3}.rank_files(model).at(file)}) {
        Tree files = job.rank_files(model);
        files[file] = foreign;
        EXPECT_THAT(whole_despite(files, "mp_rank_01", job.contents(model)),
                    testing::Contains("decoder.final_layernorm.weight"));
    }
}

TEST_F(Megatron, AFileOfAnotherIterationIsNamed) {
    const MegatronJob job{1, 2, {1, 1}};
    const std::string file = "mp_rank_00_001/model_optim_rng.pt";
    Tree files = job.rank_files(gpt_model(1, 2, false));
    files[file] = job.rank_files(gpt_model(2, 2, false)).at(file);
    EXPECT_THAT(findings_in(files), AllOf(StartsWith("error"), HasSubstr("mp_rank_00_001")));
}

TEST_F(Megatron, RefusesByNameWhatItCannotJoin) {
    EXPECT_THAT(
        refusal_of(
            MegatronJob{.more_arguments = {{"expert_model_parallel_size", pt::number(2)}}}.rank_files(model)),
        HasSubstr("expert parallelism"));
    model.weights.push_back(Model(1, {{"attention.query_key_value.weight", {12, 4}}}).weights[0]);
    const MegatronJob job{2};
    expect_sound(job.rank_files(model), job.contents(model));
    const Checkpoint old = opened(MegatronJob{.tensor_ranks = 2, .checkpoint_version = 1}.rank_files(model));
    EXPECT_THAT(messages(old.findings), HasSubstr("checkpoint_version 2"));
    EXPECT_EQ(contents_of(old).at("attention.query_key_value.weight"), "unreadable");
}

TEST_F(Megatron, DoesNotGuessTheAxisOfAnUnknownTensor) {
    const MegatronJob job{2};
    const std::string router = "decoder.router.weight";
    model.weights.push_back(Model(1, {{router, {2, 4}}}).weights[0]);
    Tree files = job.rank_files(model);
    Contents expected = job.contents(model);
    expect_sound(files, expected);

    model[router].set(Numbers(8, 1));
    files["mp_rank_01/model_optim_rng.pt"] = job.rank_files(model).at("mp_rank_01/model_optim_rng.pt");
    for (auto& [each, values] : expected) {
        values = each.find(router) != std::string::npos ? "unreadable" : values;
    }
    const Checkpoint save = opened(files);
    EXPECT_EQ(differences(contents_of(save), expected), "");
    EXPECT_THAT(messages(save.findings), AllOf(HasSubstr(router), HasSubstr("axis")));
}

TEST_F(Megatron, WarnsWhereReplicasOrATiedHeadDiffer) {
    const MegatronJob job{2, 2, {1, 1}};
    const std::string file = "mp_rank_01_001/model_optim_rng.pt";
    for (const std::string changed : {"decoder.final_layernorm.weight", kWords}) {
        Model other = model;
        other[changed].set(gpt_model(2)[changed].master);
        Tree files = job.rank_files(model);
        files[file] = job.rank_files(other).at(file);
        EXPECT_THAT(findings_in(files), AllOf(StartsWith("warning"), HasSubstr(changed)));
    }
}

TEST_F(Megatron, WarnsOfAWeightThatIsNotItsMaster) {
    model[kWords].copy[70] = 2;
    for (const Tree& files : {MegatronJob{2}.rank_files(model), MegatronJob{2}.torch_dist(model)}) {
        EXPECT_THAT(findings_in(files), AllOf(StartsWith("warning"), HasSubstr(kWords)));
    }
}

TEST_F(Megatron, TorchDistListsEachLayerWithItsSlots) {
    for (const Optimizer optimizer : {Optimizer::Plain, Optimizer::Distributed, Optimizer::FlattenedRanges}) {
        for (const std::uint64_t ranks : {1U, 3U}) {
            SCOPED_TRACE(fmt::format("optimizer {} on {} ranks", static_cast<int>(optimizer), ranks));
            const MegatronJob job{.tensor_ranks = ranks,
                                  .data_ranks = 3,
                                  .optimizer = optimizer,
                                  .has_common_file = optimizer != Optimizer::Distributed};
            const Checkpoint save = expect_sound(job.torch_dist(model), job.contents(model));
            EXPECT_EQ(save.format.id, "megatron");
            EXPECT_EQ(variable(save, "decoder.layers.1.mlp.linear_fc1.weight").slice_count(), 2 * ranks);
            EXPECT_EQ(list_run(run.root()).saves.at(0).stored_step, 1U);
        }
    }
}

TEST_F(Megatron, TorchDistNeedsEachOfItsFiles) {
    const MegatronJob job{2};
    const std::set<std::string> all = weights_where(model, [](const std::string& /*name*/) { return true; });
    expect_loss(job.torch_dist(model), "common.pt", job.contents(model), all);
    Tree files = job.torch_dist(model);
    files.erase("metadata.json");
    EXPECT_EQ(whole_despite(files, "metadata.json", job.contents(model)), all);
    files = job.torch_dist(model);
    files.erase("__1_0.distcp");
    EXPECT_EQ(whole_despite(files, "__1_0.distcp", job.contents(model)),
              weights_where(model, [](const std::string& each) {
                  return each.find("norm") != std::string::npos || each.ends_with("fc2.bias");
              }));
}

TEST_F(Megatron, TorchDistIsIncompleteWithHalfItsMetadataJson) {
    Tree files = MegatronJob().torch_dist(model);
    files["metadata.json"].resize(40);
    EXPECT_THAT(findings_in(files), AllOf(StartsWith("error"), HasSubstr("metadata.json")));
}

// With 4 or 16 data ranks, a rank's share starts off the alignment: inside a gap, or near a parameter's end.
TEST_F(Megatron, TheGapsInBucketsAreNoDataAndAllElseIs) {
    for (const auto& [tensor_ranks, data_ranks, parameters] :
         {std::tuple(1U, 1U, 460), {1U, 4U, 460}, {1U, 16U, 460}, {2U, 3U, 244}, {2U, 16U, 244}}) {
        SCOPED_TRACE(fmt::format("{} tensor ranks, {} data ranks", tensor_ranks, data_ranks));
        const MegatronJob job{
            .tensor_ranks = tensor_ranks, .data_ranks = data_ranks, .optimizer = Optimizer::Buckets};
        for (const bool is_nan : {false, true}) {
            const Checkpoint save = opened(job.torch_dist(is_nan ? model.all_nan() : model));
            const nlohmann::json variables = cli({"stats", save.path, "--json"}).parsed()["variables"];
            std::vector<std::pair<int, int>> counts;
            for (const nlohmann::json& each : variables) {
                if (each["name"].get<std::string>().starts_with("optimizer.distributed.")) {
                    counts.emplace_back(each["count"], each["nan"]);
                }
            }
            EXPECT_EQ(counts, std::vector(3 * std::size_t{tensor_ranks},
                                          std::pair(parameters, is_nan ? parameters : 0)));
            EXPECT_EQ(cli({"check", save.path}).status, is_nan ? 1 : 0);
        }
    }
}

}  // namespace
}  // namespace ckptscope::test::sharded
