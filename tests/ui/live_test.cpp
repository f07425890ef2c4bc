#include <QClipboard>
#include <QGuiApplication>
#include <QMessageBox>

#include <cmath>

#include "tests/support/builders.h"
#include "tests/support/trainer.h"
#include "tests/ui/change_fixture.h"
#include "ui/history/timeline.h"
#include "ui/session/run_poller.h"
#include "ui/session/scan_results.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class LiveRun : public ChangeWindowTest {
protected:
    /// With no help from the user.
    bool comes_to_pass(const std::function<bool()>& condition) {
        const bool has = QTest::qWaitFor(condition, 30'000);
        settle();
        return has;
    }
    bool comes_to_list(const std::string& row) {
        return comes_to_pass([&] { return std::ranges::count(rows("Runs"), row) > 0; });
    }
    bool comes_to_say(const std::string& words) {
        return comes_to_pass([&] { return banners().find(words) != std::string::npos; });
    }

    void add_save(float value = 40) {
        write_save(run, 40, value);
        write_state(run, {"model-10", "model-20", "model-30", "model-40"});
    }

    void rotate_out_the_first() {
        write_state(run, {"model-20", "model-30"});
        for (const char* file : {"index", "data-00000-of-00002", "data-00001-of-00002"}) {
            run.remove(std::string("model-10.") + file);
        }
    }

    FakeTrainer::Serve serving() {
        return [this](const std::string& request) {
            asked = request;
            if (request.find("restore") == std::string::npos) {
                add_save();
            }
            return "";
        };
    }

    std::string asked;
};

TEST_F(LiveRun, ASaveShowsAsBeingWrittenAndOpensWhenItIsComplete) {
    open(run.root());
    run.write("model-40.data-00000-of-00002", "half");
    ASSERT_TRUE(comes_to_list("40 being written"));
    click_row("Runs", "40");
    EXPECT_THAT(banners(), HasSubstr("is being written"));
    add_save();
    EXPECT_TRUE(comes_to_pass([this] { return session.document() && session.health().findings.empty(); }));
    EXPECT_EQ(label("Open save"), "model-40");
    EXPECT_EQ(banners(), "");
}

TEST_F(LiveRun, WithoutEventsANewNaNStillRaisesTheBannerAndTheSelectionStays) {
    session.poller().stop_watching();
    open(run / "model-20");
    click_row("Variables", "b");
    add_save(NAN);
    EXPECT_TRUE(comes_to_say("NaN or Inf first appears in model-40"));
    EXPECT_EQ(session.scans().drift()->columns.size(), 4);
    EXPECT_EQ(label("Open save"), "model-20");
    EXPECT_EQ(selected(), "b");
}

TEST_F(LiveRun, TheZoomStaysAsTheRunGrows) {
    open(run / "model-20");
    go_to_tab("History");
    auto& timeline = *window.findChild<ui::Timeline*>();
    const QPoint whole = timeline.point_of(0);
    timeline.setFocus();
    key(Qt::Key_Plus);
    const QPoint magnified = timeline.point_of(0);
    ASSERT_NE(magnified, whole);
    add_save();
    ASSERT_TRUE(comes_to_list("40"));
    EXPECT_EQ(timeline.point_of(0), magnified);
}

TEST_F(LiveRun, TheLossExtends) {
    write_paddle_run(out);
    const std::string first =
        "I1117 10:00:01.1 7 TrainerInternal.cpp:181]  Pass=0 Batch=9 samples=9 AvgCost=0.9 Eval:\n";
    out.write("train.log", first);
    open(out.root());
    ASSERT_EQ(session.logged().at(0).points.size(), 1);
    out.write(
        "train.log",
        first + "I1117 10:00:09.1 7 TrainerInternal.cpp:181]  Pass=1 Batch=9 samples=9 AvgCost=0.5 Eval:\n");
    ASSERT_TRUE(comes_to_pass([this] { return session.logged().at(0).points.size() == 2; }));
    EXPECT_EQ(session.logged().at(0).points.back().value, 0.5);
}

TEST_F(LiveRun, ASaveThatVanishesUnderItsViewIsNoAlarm) {
    open(run / "model-10");
    rotate_out_the_first();
    ASSERT_TRUE(comes_to_say("no longer in the run"));
    EXPECT_THAT(saves(), ElementsAre("model-20", "model-30"));
    click_row("Variables", "b");
    for (const std::string& tab : tabs()) {
        go_to_tab(QString::fromStdString(tab));
        EXPECT_THAT(banners(), testing::StartsWith("This save is no longer in the run.")) << tab;
    }
    press("Open 30");
    EXPECT_EQ(banners(), "");
}

TEST_F(LiveRun, WithNoListenerTheButtonSaysHowToAddOne) {
    open(run.root());
    press("Save now");
    EXPECT_THAT(banners(), HasSubstr("SaveOnRequest"));
    press("Copy the hook's path");
    EXPECT_THAT(read_file(QGuiApplication::clipboard()->text().toStdString()),
                HasSubstr("class SaveOnRequest"));
}

TEST_F(LiveRun, SaveNowNamesTheNewSave) {
    open(run.root());
    const FakeTrainer trainer(run, {.serve = serving()});
    ASSERT_TRUE(comes_to_pass([this] { return session.item()->listener.has_value(); }));
    EXPECT_EQ(label("Trainer"), "A trainer is listening");
    press("Save now");
    EXPECT_THAT(banners(), HasSubstr("has saved model-40 Training of run goes on"));
    EXPECT_THAT(asked, HasSubstr(R"("stop":false)"));
    EXPECT_TRUE(comes_to_list("40"));
}

TEST_F(LiveRun, StoppingTakesASecondClick) {
    const FakeTrainer trainer(run, {.serve = serving()});
    open(run.root());
    pick("Run", "Save and stop");
    EXPECT_THAT(dynamic_cast<QMessageBox&>(front()).text().toStdString(), HasSubstr("process 42 on node-7"));
    EXPECT_EQ(asked, "");
    press("Save and stop");
    EXPECT_THAT(asked, HasSubstr(R"("stop":true)"));
}

TEST_F(LiveRun, ARunWithNoSaveYetOpensAndShowsItsFirst) {
    const FakeTrainer trainer(out, {.serve = [this](const std::string&) {
                                  write_save(out, 1, 1);
                                  write_state(out, {"model-1"});
                                  return "";
                              }});
    open(out.root());
    for (const std::string& tab : tabs()) {
        go_to_tab(QString::fromStdString(tab));
        EXPECT_THAT(banners(), HasSubstr("no save yet")) << tab;
    }
    press("Save now");
    ASSERT_TRUE(comes_to_pass([this] { return session.document() != nullptr; }))
        << banners() << testing::PrintToString(rows("Runs"));
    EXPECT_EQ(label("Open save"), "model-1");
    EXPECT_THAT(tabs(), Contains("History"));
}

TEST_F(LiveRun, SelectedVariablesGoIntoTheRunningJob) {
    const FakeTrainer trainer(run, {.serve = serving()});
    open(run.root());
    click_row("Variables", "w");
    press("Restore…");
    press("Restore as model-30");
    press("Restore into the running job");
    EXPECT_THAT(dynamic_cast<QMessageBox&>(front()).text().toStdString(), HasSubstr(ui::kLiveRestoreLine));
    press("Restore it");
    EXPECT_THAT(banners(), HasSubstr("has loaded model-30"));
    EXPECT_THAT(asked, HasSubstr(R"("path":"edited/model-30")"));
    EXPECT_THAT(values(run / "edited/model-30", "w"), ElementsAre(20, 1));
}

TEST_F(LiveRun, AnOfferToRestoreOutlivesItsRunHarmlessly) {
    const FakeTrainer trainer(run, {.serve = serving()});
    open(run.root());
    press("Restore…");
    press("Restore as model-30");
    pick("File", "Close run");
    ASSERT_EQ(session.item(), nullptr);
    press("Restore into the running job");
    EXPECT_THAT(banners(), HasSubstr("That run has been closed"));
    EXPECT_EQ(asked, "");
}

TEST_F(LiveRun, ANewSaveLeavesTheFocusOnABannersButton) {
    write_save(run, 30, NAN);
    open(run.root());
    auto* button = find("Notice").findChildren<QAbstractButton*>().last();
    button->setFocus();
    const QString title = button->text();
    add_save(NAN);
    ASSERT_TRUE(comes_to_list("40"));
    const auto* focused = qobject_cast<QAbstractButton*>(window.focusWidget());
    ASSERT_NE(focused, nullptr);
    EXPECT_EQ(focused->text(), title);
}

TEST_F(LiveRun, ANewSaveLeavesTheChosenFindingChosen) {
    run.truncate("model-10.data-00000-of-00002", 1);
    run.truncate("model-10.data-00001-of-00002", 1);
    open(run / "model-10");
    go_to_tab("Details");
    auto& findings = find<QTreeView>("Findings");
    findings.setFocus();
    key(Qt::Key_Down);
    ASSERT_EQ(findings.currentIndex().row(), 1);
    add_save();
    ASSERT_TRUE(comes_to_list("40"));
    EXPECT_EQ(findings.currentIndex().row(), 1);
}

}  // namespace
}  // namespace ckptscope::test
