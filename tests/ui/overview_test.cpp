// A folder of runs in the window: its table, and the changes to many runs at once.
#include <QClipboard>
#include <QHeaderView>

#include "tests/support/experiments.h"
#include "tests/ui/change_fixture.h"
#include "ui/changes/dialogs.h"
#include "ui/overview/curves_plot.h"
#include "ui/overview/runs_table.h"
#include "ui/session/scan_results.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Overview : public ChangeWindowTest {
protected:
    static constexpr const char* kRuns = "Runs of the folder";

    Overview() {
        write_experiment(folder / "large", {.saves = 8, .best = 3});
        write_experiment(folder / "sweep/middle", {.saves = 6, .best = 6});
        write_experiment(folder / "broken", {.saves = 5, .nan_from = 3});
        write_experiment(folder / "small/checkpoints", {.saves = 2});
        before = tree_of(folder.root());
        open(folder.root());
    }

    ui::RunsTable& table() { return find<ui::RunsTable>(kRuns); }

    std::vector<std::string> column(ui::RunColumn which) {
        std::vector<std::string> texts;
        for (const ui::FolderRun* each : table().runs()) {
            texts.push_back(cell_of_run(*each, which, {}, 1).text.toStdString());
        }
        return texts;
    }

    void click_run(int row, int x, Qt::KeyboardModifiers modifiers = {}) {
        QTest::mouseClick(table().viewport(), Qt::LeftButton, modifiers,
                          {x, table().visualRect(table().model()->index(row, 0)).center().y()});
        settle();
    }

    void sort_by(ui::RunColumn which) {
        QHeaderView& header = *table().header();
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {},
                          {header.sectionViewportPosition(static_cast<int>(which)) + 20, 8});
    }

    std::vector<std::string> saves_in(const std::string& name) const {
        std::vector<std::string> names;
        std::ranges::transform(list_run(folder / name).saves, std::back_inserter(names), &Save::label);
        return names;
    }

    Tree without_ledgers() const {
        Tree tree = tree_of(folder.root());
        std::erase_if(tree,
                      [](const auto& file) { return file.first.find(kLedgerName) != std::string::npos; });
        return tree;
    }

    Scratch folder;
};

TEST_F(Overview, ListsTheRunsLargestFirstAndCallsNoneHealthyUnchecked) {
    EXPECT_THAT(column(ui::RunColumn::Run), ElementsAre("large", "sweep/middle", "broken", "small"));
    EXPECT_THAT(column(ui::RunColumn::Saves), ElementsAre("8", "6", "5", "2"));
    EXPECT_THAT(column(ui::RunColumn::LastStep), ElementsAre("800", "600", "500", "200"));
    EXPECT_THAT(column(ui::RunColumn::Best), testing::Each("0.9"));
    EXPECT_THAT(column(ui::RunColumn::Metric), testing::Each("F1"));
    EXPECT_THAT(column(ui::RunColumn::Health), testing::Each("Not checked yet"));
    EXPECT_THAT(label("Summary"), HasSubstr("21 saves"));
    EXPECT_THAT(banners(), HasSubstr("4 runs are not checked yet"));
}

TEST_F(Overview, DrawsEachRunsLoss) {
    const QImage cell =
        table()
            .viewport()
            ->grab(table().visualRect(table().model()->index(0, static_cast<int>(ui::RunColumn::Curve))))
            .toImage();
    const auto height_at = [&cell](int x) {
        int y = 0;
        while (y < cell.height() && cell.pixel(x, y) == cell.pixel(0, 0)) {
            ++y;
        }
        return cell.height() - y;
    };
    EXPECT_GT(height_at(12), height_at(cell.width() - 16));
    EXPECT_GT(height_at(cell.width() - 16), 0);
}

TEST_F(Overview, CheckingFindsTheBrokenRunAndShowsIt) {
    press("Check 4 runs");
    EXPECT_THAT(column(ui::RunColumn::Health),
                ElementsAre("No problems", "No problems", "NaN since step 300", "No problems"));
    EXPECT_THAT(banners(), AllOf(HasSubstr("1 run needs attention"), HasSubstr("1 has NaN")));
    press("Show it");
    EXPECT_THAT(column(ui::RunColumn::Run), ElementsAre("broken"));
    EXPECT_EQ(tree_of(folder.root()), before);
}

TEST_F(Overview, HeadersSortAndTheSelectionStaysWithItsRuns) {
    click_run(0, 100);
    click_run(2, 100, Qt::ControlModifier);
    sort_by(ui::RunColumn::Run);
    EXPECT_THAT(column(ui::RunColumn::Run), ElementsAre("broken", "large", "small", "sweep/middle"));
    EXPECT_THAT(session.folder()->selection(), ElementsAre(folder / "broken", folder / "large"));
    EXPECT_EQ(table().selected_runs().size(), 2U);
    sort_by(ui::RunColumn::Run);
    EXPECT_THAT(column(ui::RunColumn::Run), ElementsAre("sweep/middle", "small", "large", "broken"));
}

TEST_F(Overview, ABoxAddsItsRunToTheSelectionAndASearchDropsHiddenRuns) {
    click_run(0, 22);
    click_run(3, 22);
    EXPECT_EQ(label("Selected runs"), "2 runs selected");
    click_run(0, 22);
    click_run(1, 22);
    EXPECT_THAT(session.folder()->selection(),
                ElementsAre(folder / "small/checkpoints", folder / "sweep/middle"));
    fill("Search runs", "MID");
    EXPECT_THAT(column(ui::RunColumn::Run), ElementsAre("sweep/middle"));
    EXPECT_THAT(session.folder()->selection(), ElementsAre(folder / "sweep/middle"));
    fill("Search runs", "nothing");
    EXPECT_THAT(table().accessibleDescription().toStdString(), HasSubstr("“nothing”"));
}

TEST_F(Overview, EnterOpensARunAndItsVerdictComesBackToTheTable) {
    click_run(2, 100);
    key(Qt::Key_Return);
    ASSERT_NE(session.run(), nullptr);
    EXPECT_EQ(session.run()->folder, folder / "broken");
    session.show(*session.folders().at(0));
    settle();
    EXPECT_THAT(column(ui::RunColumn::Health), Contains("NaN since step 300"));
}

TEST_F(Overview, PruningManyLeavesOutTheSickKeepsEachBestAndIsUndoneAtOnce) {
    press("Check 4 runs");
    EXPECT_THAT(label("What pruning deletes"), AllOf(HasSubstr("9 saves"), HasSubstr("left out")));
    press("Prune runs");
    EXPECT_EQ(dialog(), "Prune 4 runs");
    EXPECT_THAT(rows("Plans", 2),
                ElementsAre("large | Prune 5 of 8 saves", "sweep/middle | Prune 4 of 6 saves",
                            "broken | Left out: NaN since step 300", "small | Nothing to change"));
    EXPECT_THAT(rows("Verdicts", 2), Contains("checkpoint-300 | Stays"));
    EXPECT_THAT(label("Total"), StartsWith("Deletes 9 saves of 2 runs"));
    press("Copy as commands");
    EXPECT_THAT(QApplication::clipboard()->text().toStdString(),
                HasSubstr("sweep/middle --keep-last 2 --keep-best 1 --metric eval_f1 --mode max\n"));
    press("Move to trash");
    EXPECT_THAT(saves_in("large"), ElementsAre("300", "700", "800"));
    EXPECT_THAT(saves_in("sweep/middle"), ElementsAre("500", "600"));
    EXPECT_EQ(saves_in("broken").size(), 5U);
    EXPECT_THAT(rows(kRuns, 3), Contains("large | HF Trainer | 3"));
    EXPECT_THAT(column(ui::RunColumn::Health), testing::Not(Contains("Not checked yet")));

    press("Undo");
    EXPECT_EQ(dialog(), "Undo the change in 2 runs");
    press("Undo it");
    EXPECT_TRUE(without_ledgers() == before);
    EXPECT_THAT(column(ui::RunColumn::Saves), ElementsAre("8", "6", "5", "2"));
}

TEST_F(Overview, AnUncheckedSickRunIsLeftOutAndIfTickedKeepsItsLastGoodSave) {
    click_run(2, 100);
    press("Prune runs");
    EXPECT_EQ(dialog(), "Prune broken");
    EXPECT_THAT(rows("Plans", 2), ElementsAre("broken | Left out: NaN since step 300"));
    tick("Plans", "broken");
    press("and the best save");
    press("For good");
    press("Delete for good");
    EXPECT_THAT(saves_in("broken"), ElementsAre("200", "400", "500"));
    EXPECT_EQ(saves_in("large").size(), 8U);
}

TEST_F(Overview, ARunThatChangesAfterItsPlanIsRefusedAndTheOthersGoOn) {
    click_run(0, 100);
    click_run(1, 100, Qt::ShiftModifier);
    press("Prune runs");
    folder.remove("large/checkpoint-800/model.safetensors");
    press("Move to trash");
    EXPECT_EQ(dialog(), "Prune 2 runs");
    EXPECT_THAT(rows("Plans", 2), ElementsAre(HasSubstr("changed"), "sweep/middle | Done"));
    EXPECT_EQ(saves_in("large").size(), 8U);
    EXPECT_EQ(saves_in("sweep/middle").size(), 2U);
    EXPECT_FALSE(can_press("Move to trash"));
    press("Plan again");
    EXPECT_THAT(rows("Plans", 2), ElementsAre(StartsWith("large | Prune"), "sweep/middle | Done"));
}

TEST_F(Overview, TheTrashOfAllRunsIsEmptiedWithOneReview) {
    press("Check 4 runs");
    press("Prune runs");
    press("Move to trash");
    EXPECT_THAT(find("Disk").accessibleDescription().toStdString(), HasSubstr("Trash"));
    press("Empty the trash…");
    EXPECT_THAT(label("Total"), HasSubstr("cannot be undone"));
    press("Empty the trash");
    EXPECT_THAT(find("Disk").accessibleDescription().toStdString(), testing::Not(HasSubstr("Trash")));
    EXPECT_THAT(column(ui::RunColumn::Health), testing::Not(Contains("Not checked yet")));
    EXPECT_THAT(saves_in("large"), ElementsAre("300", "700", "800"));
}

TEST_F(Overview, EachRunGetsAnArchiveThatOpensLikeIt) {
    press("Archive runs");
    fill("Folder for the archives", out.root());
    press("Write the archives");
    EXPECT_EQ(list_run(out / "large.ckptz").saves.size(), 8U);
    EXPECT_EQ(list_run(out / "sweep-middle.ckptz").saves.size(), 6U);
    EXPECT_EQ(list_run(out / "small.ckptz").saves.size(), 2U);
    EXPECT_EQ(tree_of(folder.root()), before);

    open(out.root());
    EXPECT_THAT(column(ui::RunColumn::Framework), ElementsAre("Archive", "Archive", "Archive", "Archive"));
    press("Check 4 runs");
    EXPECT_THAT(banners(), HasSubstr("1 has NaN"));
}

TEST_F(Overview, ComesBackAtTheNextStartWithItsSelectionAndReadsNoValues) {
    session.open_run(folder / "broken");
    settle();
    open(folder.root());
    click_run(1, 100);
    press("Overlay curves");
    QTest::qWait(400);

    ui::Session next;
    ui::MainWindow reopened(next, preferences_in(settings));
    reopened.restore_session();
    ASSERT_TRUE(QTest::qWaitFor([&next] { return next.folder() != nullptr && next.jobs().is_idle(); }));
    EXPECT_EQ(next.folder()->runs().size(), 4U);
    EXPECT_THAT(next.folder()->selection(), ElementsAre(folder / "sweep/middle"));
    ASSERT_EQ(next.items().size(), 1U);
    EXPECT_EQ(next.scans().drift(folder / "broken"), nullptr);
    next.show(*next.items()[0], "checkpoint-200");
    ASSERT_TRUE(QTest::qWaitFor([&next] { return next.jobs().is_idle(); }));
    EXPECT_NE(next.scans().diagnosis(), nullptr);
}

TEST_F(Overview, AFolderOfFilesThatMakeNoRunOffersToChooseOne) {
    out.write("a.npz", pt::npz(pt::weights_at(1)));
    out.write("b.npz", pt::npz(pt::weights_at(2)));
    open(out.root());
    press("Choose a file…");
    choose_file("b.npz");
    ASSERT_NE(session.item(), nullptr);
    EXPECT_EQ(session.item()->path, out / "b.npz");
}

TEST_F(Overview, ARunThatALinkLeadsToIsNotPrunedUnlessItIsTicked) {
    write_experiment(out / "colleague", {.saves = 9});
    std::filesystem::create_directory_symlink(out / "colleague", folder / "baseline");
    key(Qt::Key_F5);
    press("Prune runs");
    EXPECT_THAT(rows("Plans", 2).at(0), StartsWith("baseline | Left out: it is a link to"));
    tick("Plans", "baseline");
    EXPECT_EQ(rows("Plans", 2).at(0), "baseline | Prune 6 of 9 saves");
}

TEST_F(Overview, ASaveThatALinkElsewhereInTheFolderLeadsToIsKept) {
    std::filesystem::create_directory(folder / "deploy");
    std::filesystem::create_directory_symlink("../large/checkpoint-200", folder / "deploy/prod");
    std::filesystem::create_symlink(folder / "large/checkpoint-400/model.safetensors",
                                    folder / "small/checkpoints/checkpoint-100/frozen.bin");
    key(Qt::Key_F5);
    press("Prune runs");
    EXPECT_THAT(rows("Verdicts", 3), Contains("checkpoint-200 | Stays | Deploy/prod links to it"));
    press("Copy as commands");
    EXPECT_THAT(QApplication::clipboard()->text().toStdString(),
                HasSubstr("--keep-save checkpoint-200 --keep-save checkpoint-400"));
    press("Cancel");

    session.open_run(folder / "large");
    settle();
    pick("Run", "Prune…");
    fill("Keep last", "1");
    EXPECT_THAT(rows("Verdicts", 4),
                Contains(AllOf(StartsWith("checkpoint-300 | Stays"), testing::EndsWith("| best"))));
    press("Move to trash");
    EXPECT_THAT(saves_in("large"), ElementsAre("200", "300", "400", "800"));
    pick("Edit", "Undo");
    press("Undo it");
    EXPECT_EQ(saves_in("large").size(), 8U);
}

TEST_F(Overview, OneRunIsNotPrunedBeforeTheLinksOfItsFolderAreKnown) {
    session.open_run(folder / "large");
    settle();
    session.folders().at(0)->reload();
    ui::review_pruning(session, &window);
    settle();
    EXPECT_THAT(banners(), HasSubstr("has not finished"));
    EXPECT_FALSE(can_press("Move to trash"));
    fill("Keep last", "2");
    EXPECT_TRUE(can_press("Move to trash"));
}

TEST_F(Overview, WhatMayBeDataOrIsTrainingOrHidesItsBestIsNotPruned) {
    for (int step = 1; step <= 5; ++step) {
        const auto value = static_cast<float>(step);
        out.write(fmt::format("flow/step_{}.npz", step), pt::npz({{"u", {1}, {value}}, {"w", {1}, {value}}}));
        out.write(fmt::format("stored/epoch_{}.pt", step),
                  pt::torch_dict(pt::weights_at(step), {{"best_epoch", pt::number(2)}}));
    }
    age(out.root());
    write_experiment(out / "live", {});
    for (int save = 1; save <= 5; ++save) {
        age(out / fmt::format("live/checkpoint-{}00", save), std::chrono::hours(6 - save));
    }
    const Tree untouched = tree_of(out.root());
    open(out.root());
    EXPECT_EQ(label("What pruning deletes"), "That deletes no save.");
    press("Prune runs");
    EXPECT_THAT(rows("Plans", 2),
                testing::UnorderedElementsAre("live | Left out: it is training",
                                              StartsWith("flow | Left out: its files may be data"),
                                              StartsWith("stored | Its best save is unknown")));
    EXPECT_FALSE(can_press("Move to trash"));
    EXPECT_TRUE(tree_of(out.root()) == untouched);
}

TEST_F(Overview, OverlaysTheCurvesOfTheSelectedRuns) {
    click_run(0, 100);
    click_run(3, 100, Qt::ControlModifier);
    press("Overlay curves");
    const auto& plot = find<ui::CurvesPlot>("Curves of the runs");
    ASSERT_EQ(plot.lines().size(), 2U);
    EXPECT_EQ(plot.lines()[1].run, "small");
    EXPECT_EQ(plot.lines()[0].curve->logged().points.back().value, 0.5);
    choose("Curve", "eval_f1");
    EXPECT_EQ(plot.lines()[0].curve->logged().points.at(2).value, 0.9);
}

TEST_F(Overview, ReloadingDropsRunsThatAreGoneAndClosingLeavesNothing) {
    click_run(0, 100);
    std::filesystem::remove_all(folder / "large");
    key(Qt::Key_F5);
    EXPECT_THAT(column(ui::RunColumn::Run), ElementsAre("sweep/middle", "broken", "small"));
    EXPECT_THAT(session.folder()->selection(), IsEmpty());
    key(Qt::Key_W, Qt::ControlModifier);
    EXPECT_THAT(session.folders(), IsEmpty());
}

TEST(Ages, AreInWords) {
    const Time now = std::chrono::system_clock::now();
    EXPECT_EQ(ui::age_text(now - std::chrono::seconds(5), now), "Just now");
    EXPECT_EQ(ui::age_text(now - std::chrono::minutes(8), now), "8 min ago");
    EXPECT_EQ(ui::age_text(now - std::chrono::hours(2), now), "2 hours ago");
    EXPECT_EQ(ui::age_text(now - std::chrono::days(24), now), "3 weeks ago");
}

}  // namespace
}  // namespace ckptscope::test
