#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/builders.h"
#include "tests/ui/history_fixture.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

using History = HistoryTest;

TEST_F(History, ALossThatTurnedNaNIsABannerThatLeadsToTheSaveBefore) {
    open(fixture("manager_run"));
    EXPECT_THAT(banners(),
                StartsWith("The logged train/loss is NaN from step 300 on. No save holds NaN or Inf."));
    press("Show the history");
    press("Saves");
    EXPECT_THAT(rows("Saves", 3),
                ElementsAre("ckpt-1 | 100 | 0.5", "ckpt-2 | 200 | 0.25", "ckpt-3 | 300 | NaN"));
    EXPECT_THAT(banners(), HasSubstr("The last good save is ckpt-2."));
}

TEST_F(History, SavesOpenFromTheAxisTheKeysAndTheTable) {
    open(fixture("saver_run"));
    go_to_tab("History");
    press("Saves");
    click(timeline(), timeline().point_of(0));
    EXPECT_EQ(label("Open save"), "model.ckpt-10");
    key(Qt::Key_Right);
    EXPECT_EQ(label("Open save"), "model.ckpt-15");
    click_row("Saves", "model.ckpt-20");
    EXPECT_EQ(label("Open save"), "model.ckpt-20");
    EXPECT_EQ(describe(0, 0), "loss 0.1 at step 10");
}

TEST_F(History, PassesStandInTrainingOrderWithTheirState) {
    const Scratch folder;
    for (const char* name : {"pass-00000", "pass-00001", "pass-00001-001", "pass-00002"}) {
        write_pass(folder, name);
    }
    folder.remove("pass-00002/done");
    open(folder.root());
    go_to_tab("History");
    press("Saves");
    EXPECT_THAT(rows("Saves", 7), ElementsAre(StartsWith("pass-00000 |"), StartsWith("pass-00001-001 |"),
                                              StartsWith("pass-00001 |"), EndsWith("incomplete")));
    EXPECT_NEAR(timeline().point_of(1).x(), (timeline().point_of(0).x() + timeline().point_of(2).x()) / 2.0,
                1);
}

TEST_F(History, AnotherMetricCanBeChosenAndLastsFromSaveToSave) {
    open(sample("click-model"));
    go_to_tab("History");
    press("Saves");
    EXPECT_THAT(describe(0, 1), StartsWith("loss 0."));
    add_curve("accuracy");
    press("Remove Train loss");
    click_row("Runs", "3,000");
    EXPECT_THAT(describe(0, 1), StartsWith("accuracy 0."));
    EXPECT_THAT(rows("Saves", 3).at(2), EndsWith("| " + label("accuracy")));
    add_curve("Train loss");
    EXPECT_THAT(describe(0, 1), StartsWith("loss 0."));
}

TEST_F(History, TheSelectedVariablesNormAndDistributionFollowTheRun) {
    const Scratch folder;
    write_pass(folder, "pass-00000");
    write_pass(folder, "pass-00001");
    folder.write("pass-00001/w", parameter_file<float>({0, 0, 3, 3, 3, 3}));
    open(folder.root());
    go_to_tab("History");
    add_curve("Norm of the variable");
    EXPECT_EQ(describe(0, 1), "norm 6 at pass 1");
    add_curve("Distribution of the variable");
    EXPECT_THAT(describe(1, 0), EndsWith("median 3\n98% from 0 to 5"));
}

TEST_F(History, TheUsualCurvesAreStackedWithTheirValuesAtTheOpenSave) {
    open_history(sample("language-model"));
    EXPECT_THAT(describe(0, 2), testing::MatchesRegex("loss .* at step 300\neval_loss .* at step 300"));
    EXPECT_THAT(describe(1, 2), StartsWith("grad_norm "));
    EXPECT_THAT(describe(2, 2), StartsWith("learning_rate "));
    EXPECT_THAT(describe(0, 6), HasSubstr("as far as usual"));
    const std::optional<ScalarSeries::Point> spike = timeline().spike();
    EXPECT_THAT(banners(),
                HasSubstr(fmt::format("at step {}.", spike.value_or(ScalarSeries::Point()).position)));

    SteadyRun().write(out);
    open_history(out.root());
    EXPECT_EQ(timeline().spike().has_value(), false);
    EXPECT_EQ(label("Train loss"), "1");
    EXPECT_EQ(label("Learning rate"), "0.001");
    click(timeline(), timeline().point_of(1));
    EXPECT_EQ(label("Train loss"), "1.5");
}

TEST_F(History, AChartsScaleCanBeSwitched) {
    SteadyRun().write(out);
    open_history(out.root());
    const QImage logarithmic = timeline().picture();
    right_click(timeline());
    pick("Log scale for Loss");
    EXPECT_FALSE(timeline().picture() == logarithmic);
}

TEST_F(History, AFolderIsOverlaidWithItsDistanceAndTheSettingsThatDiffer) {
    const Scratch other;
    SteadyRun().write(out);
    SteadyRun{.rate = 0.002}.write(other);
    std::filesystem::permissions(other / "checkpoint-30/model.safetensors",
                                 std::filesystem::perms::owner_read);
    open_history(out.root());
    press("Overlay another run…");
    pick("Choose a folder…");
    choose_file(other.root());
    // The two runs have the same name, so the overlaid one is shown with its folder.
    const std::string name = "job/run";
    EXPECT_EQ(describe(1, 0), "learning_rate 0.001 at step 10\n" + name + ": learning_rate 0.002 at step 10");
    // The three unit vectors are 0.003, 0.006 and 0.009 apart.
    EXPECT_THAT(describe(2, 2), StartsWith(name + ": distance 0.00648"));
    EXPECT_EQ(label(QString::fromStdString(name)), "0.65% apart");

    press("1 setting differs");
    EXPECT_THAT(rows("Settings that differ", 3), ElementsAre("config.json:rate | 0.001 | 0.002"));
    right_click(*find<QTreeView>("Settings that differ").viewport());
    pick("Export table as CSV…");
    choose_file(run / "settings.csv");
    EXPECT_EQ(
        std::filesystem::status(run / "settings.csv").permissions() & std::filesystem::perms::others_read,
        std::filesystem::perms::none);

    press("Remove " + QString::fromStdString(name));
    EXPECT_EQ(describe(1, 0), "learning_rate 0.001 at step 10");
    EXPECT_FALSE(can_press("Settings"));
}

TEST_F(History, APrivateLogLimitsExportsOfItsRunAndOfRunsThatOverlayIt) {
    namespace fs = std::filesystem;
    const Scratch logged(fixture("saver_run"));
    const auto set_log_permissions = [&logged](fs::perms permissions) {
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(logged.root())) {
            if (entry.path().filename().string().find("tfevents") != std::string::npos) {
                fs::permissions(entry, permissions);
            }
        }
    };
    auto exports_are_public = [this, number = 0]() mutable {
        const std::string stem = settings / std::to_string(++number);
        press("Saves");
        right_click(*find<QTreeView>("Saves").viewport());
        pick("Export table as CSV…");
        choose_file(stem + ".csv");
        right_click(timeline());
        pick("Export as PNG…");
        choose_file(stem + ".png");
        const auto is_public = [](const std::string& path) {
            EXPECT_TRUE(fs::exists(path));
            return (fs::status(path).permissions() & fs::perms::others_read) != fs::perms::none;
        };
        return std::pair(is_public(stem + ".csv"), is_public(stem + ".png"));
    };
    open_history(logged.root());
    EXPECT_EQ(exports_are_public(), std::pair(true, true));
    set_log_permissions(fs::perms::owner_read);
    EXPECT_EQ(exports_are_public(), std::pair(false, false));

    pick("File", "Close run");
    open_history(run.root());
    EXPECT_EQ(exports_are_public(), std::pair(true, true));
    press("Overlay another run…");
    pick("Choose a folder…");
    choose_file(logged.root());
    EXPECT_EQ(exports_are_public(), std::pair(false, false));
}

TEST_F(History, AFolderWithoutARunIsNotOverlaid) {
    const Scratch empty;
    SteadyRun().write(out);
    open_history(out.root());
    press("Overlay another run…");
    pick("Choose a folder…");
    choose_file(empty.root());
    EXPECT_THAT(banners(), HasSubstr("the folder is empty"));
    EXPECT_FALSE(can_press("Settings"));
}

TEST_F(History, CurvesAndOverlaysOfOpenRunsExtendLive) {
    const Scratch other;
    SteadyRun().write(out);
    SteadyRun{.rate = 0.002}.write(other);
    open(other.root());
    open_history(out.root());
    press("Overlay another run…");
    pick(QString::fromStdString(session.items().front()->title));
    SteadyRun{.steps = {40}}.write(out);
    SteadyRun{.steps = {40}, .rate = 0.002}.write(other);
    ASSERT_TRUE(QTest::qWaitFor(
        [this] {
            return session.run()->saves.size() == 4 && describe(2, 3).ends_with("at step 40") &&
                   describe(1, 3).starts_with("learning_rate 0.001 at step 40") &&
                   describe(1, 3).ends_with("0.002 at step 40");
        },
        30'000));
    EXPECT_THAT(describe(2, 3), HasSubstr("distance 0.00864"));
}

TEST_F(History, ARepairedFaultIsListedAsResolvedAndItsSaveSaysWhereItCameFrom) {
    write_save(run, 30, NAN);
    open_history(run.root());
    press("Problems (1)");
    EXPECT_THAT(labels("Problem"), ElementsAre("NaN"));
    press("Restore from 20…");
    press("Restore as step 31");
    go_to_tab("History");
    EXPECT_THAT(labels("Problem"), ElementsAre("NaN, resolved"));
    EXPECT_THAT(label("Evidence"), HasSubstr("model-31"));
    press("Saves");
    EXPECT_THAT(rows("Saves", 8).back(), testing::ContainsRegex("Written by ckptscope: .*model-20"));
}

}  // namespace
}  // namespace ckptscope::test
