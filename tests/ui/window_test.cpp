#include <gmock/gmock.h>

#include <QDropEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QProgressBar>

#include <filesystem>
#include <latch>
#include <thread>

#include "tests/support/builders.h"
#include "tests/ui/window_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

using MainWindow = WindowTest;

TEST_F(MainWindow, ASampleOpensAsAScratchCopyWithItsTimes) {
    press("click-model");
    EXPECT_EQ(label("Open save"), "model.ckpt-9000");
    EXPECT_THAT(label("Summary"), AllOf(HasSubstr("TensorFlow V2"), HasSubstr("4 shards")));
    EXPECT_THAT(tabs(), ElementsAre("Variables", "Shards", "History", "Compare", "Details"));
    EXPECT_THAT(session.run()->folder, StartsWith(QDir::tempPath().toStdString()));
    EXPECT_GT(*session.run()->saves.back().time - *session.run()->saves.front().time,
              std::chrono::seconds(2));
    EXPECT_THAT(preferences_in(settings).recent(), IsEmpty());
}

TEST_F(MainWindow, AFileChosenInTheDialogOpensItsSaveAndIsRemembered) {
    press("Open a file…");
    choose_file(fixture("saver_run/model.ckpt-15.index"));
    EXPECT_EQ(label("Open save"), "model.ckpt-15");
    window.activateWindow();
    ASSERT_TRUE(QTest::qWaitForWindowActive(&window));
    key(Qt::Key_W, Qt::ControlModifier);
    press("saver_run");
    EXPECT_EQ(label("Open save"), "model.ckpt-20");
}

TEST_F(MainWindow, DroppedPathsOpenAndAreNeverMoved) {
    QMimeData dragged;
    dragged.setUrls({QUrl::fromLocalFile(fixture("saver_run").c_str()),
                     QUrl::fromLocalFile(fixture("saved_model/export").c_str())});
    QDragEnterEvent enter({99, 99}, Qt::MoveAction | Qt::CopyAction, &dragged, Qt::LeftButton,
                          Qt::ShiftModifier);
    QDropEvent drop({99, 99}, Qt::MoveAction | Qt::CopyAction, &dragged, Qt::LeftButton, Qt::ShiftModifier);
    QApplication::sendEvent(&window, &enter);
    QApplication::sendEvent(&window, &drop);
    settle();
    EXPECT_EQ(drop.dropAction(), Qt::CopyAction);
    EXPECT_THAT(rows("Runs"), ElementsAre("saver_run", "Step", "10", "15", "20", "export"));
    EXPECT_THAT(tabs(), Not(Contains("History")));
    click_row("Runs", "15");
    EXPECT_THAT(tabs(), Contains("History"));
}

TEST_F(MainWindow, ClicksAndKeysMoveThroughSavesAndKeepTheSelection) {
    open(fixture("saver_run"));
    click_row("Variables", "head/bias");
    click_row("Runs", "10");
    EXPECT_EQ(label("Open save"), "model.ckpt-10");
    key(Qt::Key_Down);
    EXPECT_EQ(label("Open save"), "model.ckpt-15");
    key(Qt::Key_PageDown, Qt::ControlModifier);
    EXPECT_EQ(label("Open save"), "model.ckpt-20");
    EXPECT_EQ(selected(), "head/bias");
}

TEST_F(MainWindow, WhatCannotBeOpenedIsAToastAndCostsNothingThatIsOpen) {
    const Scratch folder;
    open(fixture("saver_run"));
    open(folder.write("model.ckpt", "<html>"));
    EXPECT_THAT(banners(), HasSubstr("model.ckpt: this is an HTML page"));
    EXPECT_EQ(label("Open save"), "model.ckpt-20");
    press("Dismiss");
    EXPECT_EQ(banners(), "");
}

TEST_F(MainWindow, ASaveThatDoesNotOpenOffersItsNeighbourInEveryView) {
    const Scratch copy(fixture("saver_run"));
    copy.truncate("model.ckpt-15.index", 20);
    open(copy.root());
    click_row("Runs", "15 incomplete");
    for (const char* tab : {"Shards", "History", "Compare", "Details", "Variables"}) {
        go_to_tab(tab);
        EXPECT_THAT(banners(), AllOf(HasSubstr("did not open"), HasSubstr("model.ckpt-15.index")));
    }
    press("Open 10");
    EXPECT_EQ(label("Open save"), "model.ckpt-10");
    EXPECT_EQ(banners(), "");
}

TEST_F(MainWindow, AChangedByteIsFoundUnaskedAndMarksTheSave) {
    const Scratch copy(fixture("saver_run"));
    copy.flip_byte("model.ckpt-15.data-00001-of-00002", 5);
    open(copy.root());
    EXPECT_THAT(rows("Runs"), Contains("15 damaged"));
    EXPECT_EQ(label("Health"), "Not verified");
    press("Verify");
    EXPECT_EQ(label("Health"), "Checksums verified");
    click_row("Runs", "15");
    EXPECT_THAT(banners(), AllOf(HasSubstr("data-00001-of-00002"), HasSubstr("1 variable is hit")));
}

TEST_F(MainWindow, ASaveThatIsRewrittenMeanwhileIsNotCalledDamaged) {
    const Scratch copy(fixture("saver_run"));
    open(copy.root());
    std::filesystem::last_write_time(copy / "model.ckpt-20.data-00000-of-00002", {});
    press("Verify");
    EXPECT_THAT(banners(), StartsWith("This save has changed on disk"));
    EXPECT_THAT(rows("Runs"), Contains("20"));
    press("Reload it");
    EXPECT_EQ(banners(), "");
}

TEST_F(MainWindow, ReloadShowsNewSavesAndStaysOnTheOpenOne) {
    const Scratch folder;
    write_pass(folder, "pass-00000");
    open(folder.root());
    write_pass(folder, "pass-00001");
    key(Qt::Key_F5);
    EXPECT_THAT(rows("Runs"), ElementsAre("run", "Pass", "0", "1"));
    EXPECT_EQ(label("Open save"), "pass-00000");
    folder.remove("pass-00000");
    key(Qt::Key_F5);
    EXPECT_THAT(rows("Runs"), ElementsAre("run", "Pass", "1"));
    EXPECT_EQ(label("Open save"), "pass-00001");
}

TEST_F(MainWindow, DetailsShowConfigsAsTextAndEveryFinding) {
    const Scratch folder;
    folder.write("pass-00000/w", parameter_file(counting(6)));
    folder.write("pass-00000/config.py", "<b>settings()</b>\r\n");
    open(folder.root());
    press("Details");
    EXPECT_THAT(rows("Findings"), ElementsAre(HasSubstr("no `done` file")));
    EXPECT_EQ(find<QPlainTextEdit>("Text").toPlainText().toStdString(), "<b>settings()</b>\n");
}

TEST_F(MainWindow, TheThemeAndLayoutAreRemembered) {
    open(fixture("saver_run"));
    window.findChild<QSplitter*>("runs")->setSizes({300, 1139});
    click(*window.menuBar(), window.menuBar()->actionGeometry(window.menuBar()->actions().at(2)).center());
    for (const Qt::Key letter : {Qt::Key_T, Qt::Key_D}) {
        QTest::keyClick(QApplication::activePopupWidget(), letter);
    }
    EXPECT_LT(window.grab().toImage().pixelColor(700, 90).lightness(), 60);
    ui::apply_scheme(ui::Scheme::Light);
    window.close();

    EXPECT_EQ(preferences_in(settings).scheme(), ui::Scheme::Dark);
    ui::MainWindow next(session, preferences_in(settings));
    next.show();
    settle();
    EXPECT_NEAR(next.findChild<QSplitter*>("runs")->sizes().front(), 300, 2);
}

TEST_F(MainWindow, ALongJobShowsItsProgressAndCanBeCancelled) {
    ui::JobSlot slot(session.jobs());
    std::optional<Error::Kind> outcome;
    const auto wait_halfway = [](JobContext& job) {
        job.expect(2);
        for (job.advance(1); !job.stop_token().stop_requested();) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        job.advance(1);
        return true;
    };
    slot.start(
        QString("Waiting"), wait_halfway, [](bool /*done*/) { ADD_FAILURE(); },
        [&outcome](const Error& error) { outcome = error.kind(); });
    const auto* bar = window.findChild<QProgressBar*>();
    ASSERT_TRUE(
        QTest::qWaitFor([bar] { return bar->isVisible() && bar->value() * 2 == bar->maximum(); }, 60'000));
    press("Cancel");
    EXPECT_EQ(outcome, Error::Kind::Cancelled);
    EXPECT_FALSE(bar->isVisible());
}

TEST_F(MainWindow, AResultThatArrivesLateIsDropped) {
    ui::JobSlot slot(session.jobs());
    std::latch started(1);
    std::latch overtaken(1);
    std::vector<int> delivered;
    const auto slow = [&](JobContext& /*job*/) {
        started.count_down();
        overtaken.wait();
        return 1;
    };
    const auto deliver = [&](int result) {
        delivered.push_back(result);
        overtaken.count_down();
    };
    slot.start(QString("First"), slow, deliver, session.reporter());
    started.wait();
    slot.start(QString("Second"), [](JobContext& /*job*/) { return 2; }, deliver, session.reporter());
    settle();
    EXPECT_THAT(delivered, ElementsAre(2));
}

}  // namespace
}  // namespace ckptscope::test
