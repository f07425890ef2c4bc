// What the Trainer, Lightning and accelerate add around the ranks' files.
#include "tests/app/rank_jobs.h"
#include "tests/support/values.h"

namespace ckptscope::test::sharded {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class TrainerOfRanks : public RankChange {
protected:
    TrainerOfRanks() {
        for (const std::uint64_t step : {1U, 2U}) {
            write(job, zero_model(step));
        }
    }

    std::string state_of_last() const {
        return std::string(name_of(list_run(run.root()).saves.back().state));
    }

    RankJob job = trainer_job(2);
};

TEST_F(TrainerOfRanks, WithoutItsScheduleASaveIsIncomplete) {
    EXPECT_EQ(state_of_last(), "complete");
    run.remove("checkpoint-2/scheduler.pt");
    EXPECT_EQ(state_of_last(), "incomplete");
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_TRUE(has("checkpoint-1"));
}

TEST_F(TrainerOfRanks, TheInnerTagAloneIsNotRemoved) {
    EXPECT_THAT(refusal({"rm", run / "checkpoint-1/global_step1"}),
                HasSubstr("only a part of the save checkpoint-1"));
}

TEST_F(TrainerOfRanks, AnOlderInnerTagDoesNoHarm) {
    write_tree(run, "checkpoint-2/global_step1", ZeroJob{2}.tag(zero_model(1)));
    age(run.root());
    EXPECT_EQ(cli({"verify", run / "checkpoint-2"}).status, 0);
    EXPECT_EQ(values(run / "checkpoint-2", "up.bias"), values(run / "checkpoint-2/global_step2", "up.bias"));
}

TEST_F(TrainerOfRanks, TheMastersMergeThoughTheFilesAroundThemAreDamaged) {
    const std::vector<double> masters = values(run / "checkpoint-2", "up.bias");
    run.truncate("checkpoint-2/model.safetensors", 100);
    run.remove("checkpoint-2/latest");
    const Answer verdict = cli({"verify", run / "checkpoint-2"});
    EXPECT_EQ(verdict.status, 1);
    EXPECT_THAT(verdict.out, HasSubstr("must hold the word \"global_step2\""));
    change({"save", run / "checkpoint-2", "--format", "safetensors", "--out", out / "model"});
    EXPECT_EQ(values(out / "model", "up.bias"), masters);
}

TEST_F(TrainerOfRanks, OtherGatheredWeightsAreNamedByTheirFile) {
    run.write("checkpoint-2/model.safetensors", read_file(run / "checkpoint-1/model.safetensors"));
    EXPECT_THAT(cli({"verify", run / "checkpoint-2"}).out,
                HasSubstr("model.safetensors: its working copy of"));
}

TEST_F(TrainerOfRanks, APrivateGatheredFileLeavesTheOthersReadable) {
    namespace fs = std::filesystem;
    for (const std::string save : {"checkpoint-1", "checkpoint-2"}) {
        fs::permissions(run / (save + "/model.safetensors"), fs::perms::owner_read | fs::perms::owner_write);
    }
    change(
        {"restore", run.root(), "--from", run / "checkpoint-1", "--match", job.table, "--into", run.root()});
    for (const std::string file : {"/latest", "/model.safetensors"}) {
        EXPECT_EQ(fs::status(run / ("checkpoint-3" + file)).permissions(),
                  fs::status(run / ("checkpoint-2" + file)).permissions());
    }
}

using AdapterOfRanks = RankChange;

TEST_F(AdapterOfRanks, IsRestoredFromWhatPeftSaves) {
    const RankJob job = peft_job();
    change({"save", write(job, peft_model(1)), "--format", "safetensors", "--out", out / "adapter"});
    const std::string base = write(job, peft_model(2));
    change({"restore", base, "--from", out / "adapter", "--match", "*.default.weight", "--slots", "keep",
            "--in-place"});
    for (const std::string& name : {job.table, std::string("base_model.model.q.lora_A.default.weight")}) {
        EXPECT_EQ(values(base, name), values(run / "checkpoint-1", name));
    }
}

TEST_F(AdapterOfRanks, AnEmptyFinalAdapterStandsForTheTagBesideIt) {
    const RankJob job = peft_job();
    write(job, peft_model(1));
    write_tree(run, "global_step2", ZeroJob{3}.tag(peft_model(2)));
    for (const std::string file : {"adapter_config.json", "training_args.bin"}) {
        run.write(file, read_file(run / ("checkpoint-1/" + file)));
    }
    run.write("latest", "global_step2");
    run.write("adapter_model.safetensors", packed<std::uint64_t>({8}) + "{}      ");
    change({"save", run.root(), "--format", "safetensors", "--out", out / "adapter"});
    EXPECT_EQ(values(out / "adapter/adapter_model.safetensors", "base_model.model.score.weight"),
              values(run / "global_step2", job.table));
}

/// With `automatic_checkpoint_naming`, the saves are numbered from 0 whatever their steps.
class Accelerate : public RankChange {
protected:
    Accelerate() {
        for (const std::uint64_t number : {0U, 1U, 2U}) {
            const std::string save = fmt::format("checkpoints/checkpoint_{}/", number);
            write_tree(run, save + "pytorch_model", ZeroJob{3}.tag(zero_model(10 * (number + 1))));
            run.write(save + "latest", "pytorch_model");
            run.write(save + "random_states_0.pkl", pt::torch_dict(pt::weights_at(1)));
        }
        age(run.root());
    }

    std::set<std::string> inside() const {
        std::set<std::string> names;
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
            names.insert(entry.path().filename());
        }
        return names;
    }

    std::string folder = run / "checkpoints";
};

TEST_F(Accelerate, ANewSaveKeepsItsStep) {
    change({"restore", folder, "--from", folder + "/checkpoint_0", "--match", "up.bias", "--into", folder});
    EXPECT_EQ(open(folder + "/checkpoint_3").plain_counter.value().value, 30U);
}

TEST_F(Accelerate, TheLedgerLiesBesideTheRun) {
    const Tree before = tree_of(folder);
    change({"pin", folder + "/checkpoint_0"});
    change({"resume-from", folder + "/checkpoint_1"});
    EXPECT_THAT(inside(), ElementsAre("checkpoint_0", "checkpoint_1"));
    const auto listed = list_run(folder);
    ASSERT_EQ(listed.shelved.size(), 1U);
    EXPECT_THAT(listed.shelved[0].path, HasSubstr("/_ckptscope-of-checkpoints/aside/"));
    EXPECT_EQ(open(listed.shelved[0].path).plain_counter.value().value, 30U);
    EXPECT_THAT(refusal({"rm", folder + "/checkpoint_0"}), HasSubstr("pinned"));
    change({"rm", listed.shelved[0].path});
    change({"undo", folder});
    change({"undo", folder});
    EXPECT_TRUE(tree_of(folder) == before);
    change({"prune", folder, "--keep-last", "1"});
    change({"trash", folder, "--empty"});
    EXPECT_THAT(inside(), ElementsAre("checkpoint_0", "checkpoint_2"));
    EXPECT_FALSE(has("_ckptscope-of-checkpoints/trash"));
}

TEST_F(Accelerate, ALedgerInsideTheRunIsKeptAndCanBeMovedOut) {
    run.write("checkpoints/_ckptscope/pins/checkpoint_0.pin/version", "1\n");
    EXPECT_THAT(change({"rm", folder + "/checkpoint_1"}), HasSubstr("Move that to"));
    std::filesystem::rename(folder + "/_ckptscope", run / "_ckptscope-of-checkpoints");
    EXPECT_THAT(change({"undo", folder}), Not(HasSubstr("Move that to")));
    EXPECT_THAT(inside(), ElementsAre("checkpoint_0", "checkpoint_1", "checkpoint_2"));
    EXPECT_TRUE(list_run(folder).saves[0].is_pinned);
}

}  // namespace
}  // namespace ckptscope::test::sharded
