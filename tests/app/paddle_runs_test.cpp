#include <fmt/format.h>

#include "tests/app/change_fixture.h"
#include "tests/support/paddle_files.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// One way in which a script names and stores its saves.
struct Habit {
    std::string_view title;
    std::string_view name;
    /// What follows the name, or replaces its suffix, and has the values.
    std::string_view file;
    std::string (*encode)(const Floats&);
    std::string_view companion;
};

std::string as_pickle(const Floats& w) {
    return state_dict({w});
}

std::string as_gzipped_tar(const Floats& w) {
    return gzipped(v2_tar({w}));
}

// NOLINTNEXTLINE(misc-multiple-inheritance): how googletest gives a fixture parameters
class PaddleRuns : public ChangeTest, public testing::WithParamInterface<Habit> {
protected:
    static std::string filled(std::string_view pattern, int number) {
        return fmt::format(fmt::runtime(pattern), number);
    }
    static std::string name(int number) { return filled(GetParam().name, number); }

    void SetUp() override {
        for (const int number : {2, 9, 10}) {
            const Floats w{"w", {1}, {static_cast<float>(number)}};
            run.write(filled(GetParam().file, number), GetParam().encode(w));
            if (!GetParam().companion.empty()) {
                run.write(filled(GetParam().companion, number),
                          GetParam().companion.ends_with("model") ? fluid_program({w}) : state_dict({}));
            }
        }
        age(run.root());
        before = tree_of(run.root());
    }

    Tree before;
};

TEST_P(PaddleRuns, SavesAreOrderedByNumberAndTheFolderStandsForTheLast) {
    EXPECT_THAT(saves(), ElementsAre(name(2), name(9), name(10)));
    EXPECT_THAT(values(run.root(), "w"), ElementsAre(10));
    EXPECT_EQ(list_run(run / filled(GetParam().file, 9)).folder, run.root());
    EXPECT_EQ(cli({"drift", run.root(), "--json"}).parsed()["variables"][0]["change"][1], 3.5);
}

TEST_P(PaddleRuns, PruningSparesAPinAndIsUndone) {
    change({"pin", run / name(2)});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre(name(2), name(10)));
    EXPECT_EQ(tree_of(run.root()).size(), before.size() / 3 * 2);
    EXPECT_THAT(refusal({"rm", run / name(2)}), HasSubstr("pinned"));
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_P(PaddleRuns, TheLastSaveGoesOnlyByForceAndComesBack) {
    change({"rm", run / name(2), run / name(9), "--permanent"});
    EXPECT_THAT(refusal({"rm", run / name(10)}), HasSubstr("--force"));
    change({"rm", run / name(10), "--force"});
    EXPECT_EQ(tree_of(run.root()), Tree());
    change({"undo", run.root()});
    EXPECT_THAT(saves(), ElementsAre(name(10)));
}

TEST_P(PaddleRuns, ARestoreBecomesTheNextSaveOrReplacesOne) {
    change({"restore", run.root(), "--from", run / name(2), "--match", "w", "--into", run.root()});
    change({"restore", run / name(9), "--from", run / name(2), "--match", "w", "--in-place"});
    EXPECT_THAT(values(run / name(11), "w"), ElementsAre(2));
    EXPECT_THAT(values(run / name(9), "w"), ElementsAre(2));
    EXPECT_EQ(tree_of(run.root()).size(), before.size() / 3 * 4);
    change({"undo", run.root()});
    change({"undo", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_P(PaddleRuns, ANewRunCanBeStartedAndAnOldOneRolledBack) {
    change({"save", run.root(), "--into", out / "new", "--step", "5"});
    EXPECT_EQ(list_run(out / "new").saves.at(0).step, 5);
    change({"resume-from", run / name(9)});
    EXPECT_THAT(saves(), ElementsAre(name(2), name(9)));
    EXPECT_THAT(values(list_run(run.root()).shelved.at(0).path, "w"), ElementsAre(10));
}

INSTANTIATE_TEST_SUITE_P(
    Habits, PaddleRuns,
    testing::Values(
        Habit{"Pickles", "{}.pdparams", "{}.pdparams", as_pickle, "{}.pdopt"},
        Habit{"Padded", "net_{:04}.pdparams", "net_{:04}.pdparams", as_pickle, ""},
        Habit{"PickleFolders", "iter_{}", "iter_{}/model.pdparams", as_pickle, "iter_{}/model.pdopt"},
        Habit{"Tars", "params_pass_{}.tar.gz", "params_pass_{}.tar.gz", as_gzipped_tar, ""},
        Habit{"FluidFolders", "epoch_{}", "epoch_{}/w", fluid_tensor, ""},
        Habit{"Exports", "step_{}.pdiparams", "step_{}.pdiparams", fluid_tensor, "step_{}.pdmodel"},
        Habit{"ExportFolders", "{}", "{}/net.pdiparams", fluid_tensor, "{}/net.pdmodel"}),
    [](const auto& each) { return std::string(each.param.title); });

class PaddleFolder : public ChangeTest {
protected:
    void write_pickles(const std::vector<std::string>& stems) const {
        for (const std::string& stem : stems) {
            run.write(stem + ".pdparams", state_dict({{"w", {1}, {1}}}));
        }
        age(run.root());
    }
};

TEST_F(PaddleFolder, SavesOutsideTheSeriesAreListedAndNeverPruned) {
    write_pickles({"best", "ResNet50", "ResNet101", "epoch_1_loss_0.75", "epoch_2_loss_0.5", "d_7"});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("ResNet50.pdparams", "ResNet101.pdparams", "best.pdparams",
                                     "d_7.pdparams", "epoch_2_loss_0.5.pdparams"));
}

TEST_F(PaddleFolder, AFolderIsASaveOnlyIfItsNameCountsTraining) {
    write_pickles(
        {"resnet_50/model", "resnet_101/model", "epoch_1/model", "epoch_2/model", "epoch_2/data/x"});
    EXPECT_THAT(saves(), ElementsAre("epoch_1", "epoch_2"));
    EXPECT_THAT(values(run / "resnet_50", "w"), ElementsAre(1));
}

TEST_F(PaddleFolder, NamingTheOptimizersFileDoesNotDeleteTheWeights) {
    run.write("1.pdopt", state_dict({}));
    write_pickles({"1", "2"});
    EXPECT_THAT(refusal({"rm", run / "1.pdopt", "--permanent"}), HasSubstr("not one of a run's saves"));
}

TEST_F(PaddleFolder, PruningKeepsTheLastWholeOptimizerState) {
    const std::string state = state_dict({{"w_moment1_0", {1}, {1}}});
    run.write("1.pdopt", state);
    run.write("2.pdopt", state);
    run.write("3.pdopt", state.substr(0, state.size() / 2));
    write_pickles({"1", "2", "3", "4"});
    EXPECT_THAT(states(list_run(run.root())), testing::Contains("3.pdparams incomplete"));
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("2.pdparams", "4.pdparams"));
}

TEST_F(PaddleFolder, OnlyACountOfTrainingOrdersASeries) {
    write_pickles(
        {"batch_32_epoch_1", "batch_32_epoch_50", "batch_64_epoch_1", "epoch_1_rank_0", "epoch_1_rank_1"});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_FALSE(has("batch_32_epoch_1.pdparams"));
    EXPECT_EQ(saves().size(), 4);
    change({"save", run / "batch_64_epoch_1.pdparams", "--into", run.root(), "--step", "2"});
    EXPECT_TRUE(has("batch_64_epoch_2.pdparams"));
}

TEST_F(PaddleFolder, AnotherModelsFilesAreNeitherTakenAlongNorAdopted) {
    const Floats w{"w", {1}, {1}};
    run.write("m.pdiparams", fluid_tensor(w));
    run.write("m.pdmodel", fluid_program({w}));
    write_pickles({"m", "other"});
    change({"rm", run / "m.pdparams"});
    EXPECT_TRUE(has("m.pdmodel"));
    out.write("x.pdopt", state_dict({}));
    EXPECT_THAT(refusal({"save", run / "other.pdparams", "--out", out / "x.pdparams"}), HasSubstr("x.pdopt"));
}

TEST_F(PaddleFolder, ALinkToAFolderIsNotCopiedThrough) {
    out.write("data", "rows");
    run.write("epoch_1/w", fluid_tensor({"w", {1}, {1}}));
    std::filesystem::create_directory_symlink(out.root(), run / "epoch_1/linked");
    age(run.root());
    EXPECT_THAT(values(run / "epoch_1", "w"), ElementsAre(1));
    EXPECT_THAT(refusal({"save", run / "epoch_1", "--in-place"}), HasSubstr("linked"));
}

TEST_F(PaddleFolder, AStrayPickleDoesNotTakeOverAnotherRun) {
    write_pickles({"export"});
    run.write("pass_1.tar", v2_tar({{"w", {1}, {2}}}));
    run.write("backup_1.tar", tar_of({{"notes", "text"}}));
    EXPECT_THAT(saves(), ElementsAre("pass_1.tar"));
    write_paddle_run(run);
    EXPECT_EQ(open(run.root()).format.id, "paddle-pass");
}

TEST_F(PaddleFolder, APickleThatIsNoSaveIsReplacedBesideItsCompanion) {
    write_pickles({"m"});
    run.write("m.pdopt", state_dict({}));
    write_paddle_run(run);
    out.write("source", state_dict({{"w", {1}, {5}}}));
    change({"restore", run / "m.pdparams", "--from", out / "source", "--match", "w", "--in-place"});
    EXPECT_THAT(values(run / "m.pdparams", "w"), ElementsAre(5));
    EXPECT_EQ(read_file(run / "m.pdopt"), state_dict({}));
}

TEST_F(PaddleFolder, RanksAndFoldsAreNoSeries) {
    write_pickles({"net_rank_0", "net_rank_1", "net_fold_0", "net_fold_1"});
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_EQ(saves().size(), 4);
}

TEST_F(PaddleFolder, WhatAFluidFolderHoldsBesideItsModelOutlivesPruning) {
    const Floats w{"w", {1}, {1}};
    for (const std::string name :
         {"1/w", "1/scope/v", "2/w", "3/w", "3/step_5/w", "4/w", "4/export/w", "5/w"}) {
        run.write("epoch_" + name, fluid_tensor(w));
    }
    run.write("epoch_2/notes/results.txt", "text");
    run.write("epoch_4/export/__model__", fluid_program({w}));
    age(run.root());
    change({"prune", run.root(), "--keep-last", "1"});
    EXPECT_THAT(saves(), ElementsAre("epoch_1", "epoch_3", "epoch_5"))
        << "the first two have other variables";
    EXPECT_THAT(tree_of(run / "epoch_2"), ElementsAre(testing::Key("notes/results.txt")));
    EXPECT_THAT(tree_of(run / "epoch_4"),
                ElementsAre(testing::Key("export/__model__"), testing::Key("export/w")));
}

TEST_F(PaddleFolder, APassIsCopiedWithItsFoldersButNotThroughALink) {
    write_pass(run, "pass-00000");
    run.write("pass-00000/conf/net.py", "text");
    run.write("data/rows", "rows");
    std::filesystem::create_directory_symlink(run / "data", run / "pass-00000/linked");
    EXPECT_THAT(change({"save", run / "pass-00000", "--out", out / "pass-00001"}),
                HasSubstr("linked is no ordinary file"));
    EXPECT_EQ(read_file(out / "pass-00001/conf/net.py"), "text");
    EXPECT_FALSE(std::filesystem::exists(out / "pass-00001/linked"));
}

}  // namespace
}  // namespace ckptscope::test
