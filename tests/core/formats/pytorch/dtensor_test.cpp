#include "tests/core/formats/pytorch/rank_fixture.h"
#include "tests/support/verl_saves.h"

namespace ckptscope::test::sharded {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class DTensors : public RankReading {
protected:
    DTensors() : RankReading("global_step_1") { run.write("latest_checkpointed_iteration.txt", "1"); }

    Model model = llama_model(1);
    Contents contents = VerlJob().contents(model);
    VerlJob hybrid{{2, 3}, {"Replicate", "Shard"}};
};

TEST_F(DTensors, JoinsAnyMeshInBothEncodings) {
    for (VerlJob job : {VerlJob{{1}}, VerlJob{{3}}, VerlJob{{11}}, VerlJob{.dim = 1}, hybrid,
                        VerlJob{{3, 2}, {"Shard", "Replicate"}}, VerlJob{{2, 3}, {"Shard", "Shard"}}}) {
        for (const bool is_old : {false, true}) {
            SCOPED_TRACE(testing::PrintToString(std::tuple(job.mesh, job.placements, is_old)));
            job.has_old_mesh = is_old;
            EXPECT_EQ(expect_sound(job.save(model), contents).format.id, "torch-ranks");
        }
    }
}

TEST_F(DTensors, SlicesCountReplicasOnceAndNoEmptyShard) {
    const Checkpoint save = opened(hybrid.save(model));
    EXPECT_EQ(variable(save, "model.embed_tokens.weight").slice_count(), 3U);
    EXPECT_EQ(variable(save, "model.q_proj.weight").slice_count(), 2U);
    EXPECT_EQ(variable(save, "model.inv_freq").slice_count(), 1U);
}

TEST_F(DTensors, RefusesOtherPlacementsByName) {
    for (const std::string placement : {"Partial", "_StridedShard"}) {
        EXPECT_THAT(refusal_of(VerlJob{.placements = {placement}}.save(model)), HasSubstr(placement));
    }
    Tree two_jobs = VerlJob{{2}}.save(model);
    two_jobs.merge(VerlJob{{3}}.save(model));
    EXPECT_THAT(refusal_of(two_jobs), HasSubstr("2 and 3 ranks"));
}

TEST_F(DTensors, TheFlatShardsOfFsdp1GoToNoWeight) {
    const Contents found = contents_of(opened(VerlJob{.is_fsdp1 = true}.save(model)));
    EXPECT_EQ(found.at("model.q_proj.weight"), contents.at("model.q_proj.weight"));
    EXPECT_EQ(found.at("optimizer.state.1.exp_avg"),
              described(DType::Float32, {20}, model["model.q_proj.weight"].exp_avg));
    EXPECT_FALSE(found.contains("optimizer.state.model.norm.weight.exp_avg"));
}

TEST_F(DTensors, ALostRankLeavesTheOtherVariablesWhole) {
    const std::set<std::string> small = {"model.inv_freq", "model.k_proj.weight", "model.norm.weight",
                                         "model.q_proj.weight"};
    std::set<std::string> all = {"lm_head.weight", "model.embed_tokens.weight"};
    all.insert(small.begin(), small.end());
    expect_loss(VerlJob().save(model), "actor/model_world_size_3_rank_2.pt", contents, small);
    expect_loss(VerlJob().save(model), "actor/model_world_size_3_rank_0.pt", contents, {"model.inv_freq"});
    expect_loss(VerlJob().save(model), "actor/optim_world_size_3_rank_1.pt", contents, all);
    expect_loss(VerlJob().save(model), "actor/extra_state_world_size_3_rank_1.pt", contents, all);
    expect_loss(hybrid.save(model), "actor/model_world_size_6_rank_0.pt", contents, all);
}

TEST_F(DTensors, AFileOfAnotherKindOrRankIsNamed) {
    Tree files = VerlJob().save(model);
    for (const std::string& foreign :
         {pt::torch_dict(pt::weights_at(1)), files.at("actor/model_world_size_3_rank_0.pt")}) {
        files["actor/model_world_size_3_rank_2.pt"] = foreign;
        EXPECT_THAT(whole_despite(files, "model_world_size_3_rank_2.pt", contents),
                    testing::Contains("model.norm.weight"));
    }
}

TEST_F(DTensors, WarnsWhereReplicasDiffer) {
    Tree files = hybrid.save(model);
    model["model.q_proj.weight"].master[0] = 2;
    files["actor/model_world_size_6_rank_3.pt"] = hybrid.save(model).at("actor/model_world_size_6_rank_3.pt");
    EXPECT_THAT(findings_in(files), AllOf(StartsWith("warning"), HasSubstr("model.q_proj.weight")));
}

TEST_F(DTensors, ACriticIsAPartOfTheSave) {
    Tree files = VerlJob().save(model);
    files.merge(below("critic", VerlJob{{2}}.role(llama_model(9))));
    for (const auto& [each, values] : VerlJob().contents(llama_model(9))) {
        contents["critic:" + each] = values;
    }
    expect_sound(files, contents);
    files.erase("critic/optim_world_size_2_rank_1.pt");
    EXPECT_EQ(whole_despite(files, "optim_world_size_2_rank_1.pt", contents).count("model.q_proj.weight"),
              1U);
}

TEST_F(DTensors, AStepWhoseActorWasRotatedAwayIsIncomplete) {
    opened(VerlJob().save(model));
    run.write("global_step_0/data.pt", VerlJob().save(model).at("data.pt"));
    EXPECT_THAT(states(list_run(run.root())),
                testing::ElementsAre("global_step_0 incomplete", "global_step_1 complete"));
}

}  // namespace
}  // namespace ckptscope::test::sharded
