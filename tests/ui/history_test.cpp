#include <gmock/gmock.h>

#include "tests/support/builders.h"
#include "tests/ui/window_fixture.h"
#include "ui/history/timeline.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::StartsWith;

class History : public WindowTest {
protected:
    ui::Timeline& timeline() { return find<ui::Timeline>("Timeline"); }

    /// The tooltip of a chart, above a save.
    std::string describe(std::size_t chart, std::size_t save) {
        return timeline()
            .describe({timeline().point_of(save).x(), timeline().field_of(chart).center().y()})
            .toStdString();
    }

    void add_curve(const QString& title) {
        press("Add a curve…");
        pick(title);
    }
};

TEST_F(History, ALossThatTurnedNaNIsABannerThatLeadsToTheSaveBefore) {
    open(fixture("manager_run"));
    EXPECT_THAT(banners(),
                StartsWith("The logged train/loss is NaN from step 300 on. No NaN or Inf was found"));
    press("Show the history");
    press("Saves");
    EXPECT_THAT(rows("Saves", 3),
                ElementsAre("ckpt-1 | 100 | 0.5", "ckpt-2 | 200 | 0.25", "ckpt-3 | 300 | NaN"));
    press("Open 2");
    EXPECT_EQ(label("Open save"), "ckpt-2");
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
    click_row("Runs", "3000");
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

}  // namespace
}  // namespace ckptscope::test
