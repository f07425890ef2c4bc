// The files and links that name a save keep it, and lead to the right one after each change.
#include <fmt/format.h>

#include <cmath>

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Pointers : public ChangeTest {
protected:
    static constexpr const char* kTracker = "latest_checkpointed_iteration.txt";

    void write_megatron_run(const std::string& tracker) const {
        pt::write_dcp_run(out);
        for (const int step : {1, 2, 3}) {
            fs::rename(out / fmt::format("step-{}", step), run / fmt::format("iter_{:07}", step));
        }
        run.write(kTracker, tracker);
        age(run.root());
    }

    void write_lightning_run_with_a_copy() const {
        pt::write_lightning_run(run);
        run.remove("last.ckpt");
        fs::copy_file(run / "epoch=0-step=3.ckpt", run / "last.ckpt");
        age(run.root());
    }
};

TEST_F(Pointers, MegatronsTrackerKeepsItsSaveHoweverItWasTyped) {
    write_megatron_run(
        "\xEF\xBB\xBF"
        "1\r\n");
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("iter_0000001", "iter_0000003"));
}

TEST_F(Pointers, MegatronsTrackerFollowsEachChange) {
    write_megatron_run("3");
    change({"resume-from", run / "iter_0000001"});
    EXPECT_EQ(read_file(run / kTracker), "1");
    change({"undo", run.root()});
    EXPECT_EQ(read_file(run / kTracker), "3");
    change({"rm", run / "iter_0000003"});
    EXPECT_EQ(read_file(run / kTracker), "2");
    change({"save", run.root(), "--into", run.root(), "--step", "7"});
    EXPECT_EQ(read_file(run / kTracker), "7");
    EXPECT_TRUE(has("iter_0000007/.metadata"));
}

TEST_F(Pointers, APathIsRewrittenAsAPathIntoThisFolder) {
    run.write("last_checkpoint", "/moved/away/epoch_3.pth");
    write_torch_saves({"epoch_1.pth", "epoch_2.pth", "epoch_3.pth"});
    EXPECT_TRUE(list_run(run.root()).needs_repair);
    change({"resume-from", run / "epoch_2.pth"});
    EXPECT_EQ(read_file(run / "last_checkpoint"), run / "epoch_2.pth");
    EXPECT_EQ(list_run(run.root()).resume, "epoch_2.pth");
}

TEST_F(Pointers, ACopyNamedLastFollowsARollBackAndARestore) {
    write_lightning_run_with_a_copy();
    const Tree before = tree_of(run.root());
    EXPECT_THAT(change({"resume-from", run / "epoch=0-step=2.ckpt"}), HasSubstr("ckpt_path=\"last\""));
    EXPECT_EQ(read_file(run / "last.ckpt"), read_file(run / "epoch=0-step=2.ckpt"));
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
    change(
        {"restore", run.root(), "--from", run / "epoch=0-step=1.ckpt", "--match", "w", "--into", run.root()});
    EXPECT_EQ(read_file(run / "last.ckpt"), read_file(run / "epoch=0-step=4.ckpt"));
}

TEST_F(Pointers, ALinkNamedLastStaysALink) {
    pt::write_lightning_run(run);
    change({"resume-from", run / "epoch=0-step=2.ckpt"});
    EXPECT_EQ(fs::read_symlink(run / "last.ckpt"), "epoch=0-step=2.ckpt");
}

TEST_F(Pointers, ALinkThatIsChangedInPlaceLeavesItsTargetAlone) {
    pt::write_lightning_run(run);
    const std::string target = read_file(run / "epoch=0-step=3.ckpt");
    change(
        {"restore", run / "last.ckpt", "--from", run / "epoch=0-step=1.ckpt", "--match", "w", "--in-place"});
    EXPECT_EQ(read_file(run / "epoch=0-step=3.ckpt"), target);
    EXPECT_THAT(values(run / "last.ckpt", "w"), ElementsAre(1, 1, 2, 3));
}

TEST_F(Pointers, WhatLightningResumesFromGoesOnlyByForce) {
    write_lightning_run_with_a_copy();
    EXPECT_THAT(refusal({"rm", run / "last.ckpt"}), HasSubstr("would start afresh"));
}

TEST_F(Pointers, ASaveThatWasRemovedHereIsNotMissed) {
    pt::write_trainer_run(run);
    EXPECT_THAT(refusal({"rm", run / "checkpoint-1"}), HasSubstr("has it as its best"));
    change({"rm", run / "checkpoint-1", "--force"});
    EXPECT_THAT(saves(), ElementsAre("checkpoint-2", "checkpoint-3"));
    change({"trash", run.root(), "--empty"});
    EXPECT_THAT(saves(), ElementsAre("checkpoint-2", "checkpoint-3"));
}

TEST_F(Pointers, ASecondStateFileKeepsItsSave) {
    write_tensorflow_run(run);
    run.write("checkpoint_best", "model_checkpoint_path: \"model-10\"\n");
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-30"));
}

TEST_F(Pointers, LinksInASubfolderKeepTheirSave) {
    write_tensorflow_run(run);
    fs::create_directory(run / "best");
    fs::create_symlink("../model-10.index", run / "best/model.index");
    prune_to(1);
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-30"));
}

TEST_F(Pointers, ASaveThatWasKeptForGoodIsCopiedBeforeItJoinsTheRotation) {
    write_tensorflow_run(run);
    write_state(run, {"model-20", "model-30"});
    age(run.root());
    change({"resume-from", run / "model-10"});
    const auto listed = list_run(run.root());
    const auto copy = std::ranges::find(listed.shelved, ShelvedSave::Shelf::PinnedCopy, &ShelvedSave::shelf);
    ASSERT_NE(copy, listed.shelved.end());
    EXPECT_THAT(values(copy->path, "b"), ElementsAre(10));
}

TEST_F(Pointers, AdviceNeverNamesASaveWithNaNWithoutSayingSo) {
    write_tensorflow_run(run);
    write_save(run, 20, NAN);
    age(run.root());
    EXPECT_THAT(change({"rm", run / "model-30"}), HasSubstr("model-20 holds NaN or Inf"));
}

TEST_F(Pointers, EachOfCycleGansNetworksGetsItsOwnLatest) {
    std::vector<std::string> names;
    for (const char* epoch : {"5", "10", "latest"}) {
        for (const char* network : {"G_A", "G_B", "D_A", "D_B"}) {
            names.push_back(fmt::format("{}_net_{}.pth", epoch, network));
        }
    }
    write_torch_saves(names);
    change({"resume-from", run / "5_net_G_A.pth"});
    EXPECT_EQ(entries().size(), 8U);
    for (std::size_t network = 0; network < 4; ++network) {
        EXPECT_EQ(read_file(run / names[8 + network]), read_file(run / names[network])) << names[network];
    }
}

TEST_F(Pointers, ARollBackLeavesAnotherTrainingAndItsLatestAlone) {
    write_torch_saves({"small_epoch1.pt", "small_epoch2.pt", "small_last.pt", "large_epoch1.pt",
                       "large_epoch2.pt", "large_last.pt"});
    Tree expected = tree_of(run.root());
    expected.erase("small_epoch2.pt");
    expected["small_last.pt"] = expected["small_epoch1.pt"];
    change({"resume-from", run / "small_epoch1.pt"});
    EXPECT_EQ(tree_of(run.root()), expected);
}

TEST_F(Pointers, ARollBackLeavesOtherFoldsAlone) {
    write_torch_saves({"model_0_8.pt", "model_0_9.pt", "model_1_8.pt", "model_1_9.pt"});
    change({"resume-from", run / "model_0_8.pt"});
    EXPECT_THAT(entries(), ElementsAre("model_0_8.pt", "model_1_8.pt", "model_1_9.pt"));
}

TEST_F(Pointers, AFileThatIsWrittenWithEachSaveFollowsARollBack) {
    write_torch_saves({"checkpoint0009.pth", "checkpoint0019.pth", "checkpoint.pth"});
    fs::create_symlink("checkpoint0009.pth", run / "valid.acc.best.pth");
    change({"resume-from", run / "checkpoint0009.pth"});
    EXPECT_THAT(entries(), ElementsAre("checkpoint.pth", "checkpoint0009.pth", "valid.acc.best.pth"));
    EXPECT_EQ(read_file(run / "checkpoint.pth"), read_file(run / "checkpoint0009.pth"));
}

}  // namespace
}  // namespace ckptscope::test
