#include <QClipboard>
#include <QGuiApplication>

#include "tests/ui/change_fixture.h"
#include "tests/ui/history_fixture.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

using DeleteDialog = ChangeWindowTest;

TEST_F(DeleteDialog, TickedSavesGoToTheTrashAndUndoBringsEveryByteBack) {
    open(run.root());
    press("Delete…");
    tick("Saves to delete", "model-10");
    EXPECT_EQ(tree_of(run.root()), before);
    press("Move to trash");
    EXPECT_THAT(saves(), ElementsAre("model-20"));
    EXPECT_EQ(label("Open save"), "model-20");
    EXPECT_NE(status("Trash"), "Trash: empty");

    undo_from_the_banner();
    EXPECT_EQ(tree_of(run.root()), before);
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20", "model-30"));
    EXPECT_EQ(status("Trash"), "Trash: empty");
}

TEST_F(DeleteDialog, DelOnTheRowOfARunOffersNoSave) {
    write_tensorflow_run(out);
    std::filesystem::copy(out.root(), settings / "other");
    open(settings / "other");
    open(run / "model-10");
    click_row("Runs", "other");
    key(Qt::Key_Delete);
    EXPECT_EQ(dialog(), "");
}

TEST_F(DeleteDialog, DelOnAVariableLeavesItOutAndOffersNoSave) {
    open(run / "model-10");
    click_row("Variables", "b");
    key(Qt::Key_Delete);
    EXPECT_EQ(dialog(), "");
    EXPECT_THAT(session.changes().draft()->dropped, ElementsAre("b"));
}

TEST_F(DeleteDialog, DelOffersTheHighlightedSaveAndDeletingForGoodOffersNoUndo) {
    open(run.root());
    click_row("Runs", "10");
    key(Qt::Key_Delete);
    press("For good");
    press("Delete for good");
    EXPECT_THAT(banners(), HasSubstr("is freed"));
    EXPECT_FALSE(can_press("Undo"));
    EXPECT_THAT(contents_below(run.root()), Not(Contains(before.at("model-10.index"))));
}

TEST_F(DeleteDialog, TheLastCompleteSaveGoesOnlyWhenOverruledAndStillComesBack) {
    open(run.root());
    press("Delete…");
    tick("Saves to delete", "model-10");
    tick("Saves to delete", "model-20");
    EXPECT_FALSE(can_press("Move to trash"));
    press("Go ahead all the same");
    press("Move to trash");
    EXPECT_THAT(tree_of(run.root()), testing::IsEmpty());

    undo_from_the_banner();
    EXPECT_EQ(tree_of(run.root()), before);
    EXPECT_EQ(label("Open save"), "model-30");
}

TEST_F(DeleteDialog, PruningGivesEachSavesReasonAndSparesAPinnedOne) {
    open(run / "model-10");
    pick("Run", "Pin…");
    press("Pin");
    press("Delete…");
    EXPECT_THAT(banners(), HasSubstr("it is pinned"));
    press("Cancel");

    pick("Run", "Prune…");
    fill("Keep last", "");
    EXPECT_FALSE(can_press("Move to trash"));
    fill("Keep last", "1");
    EXPECT_THAT(rows("Verdicts", 3),
                ElementsAre("model-10 | Stays | It is pinned", StartsWith("model-20 | Goes"),
                            StartsWith("model-30 | Stays")));
    press("Move to trash");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-30"));
}

TEST_F(DeleteDialog, TheTrashListsChangesUndoesAnEarlierOneAndEmpties) {
    for (const char* save : {"model-10", "model-20"}) {
        open(run / save);
        press("Delete…");
        press("Move to trash");
    }
    press("Trash");
    EXPECT_THAT(rows("Changes"), ElementsAre(HasSubstr("model-20"), HasSubstr("model-10")));
    click_row("Changes", rows("Changes").at(1));
    press("Undo this change…");
    press("Undo it");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-30"));

    press("Trash");
    press("Empty the trash");
    EXPECT_EQ(status("Trash"), "Trash: empty");
    EXPECT_THAT(contents_below(run.root()), Not(Contains(before.at("model-20.index"))));
}

TEST_F(DeleteDialog, EnterNeverDeletesForGood) {
    open(run / "model-10");
    press("Delete…");
    press("For good");
    key(Qt::Key_Return);
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(DeleteDialog, EnterOnCancelCancels) {
    open(run / "model-10");
    press("Delete…");
    const auto is_on_cancel = [this] {
        const auto* button = qobject_cast<QAbstractButton*>(front().focusWidget());
        return button != nullptr && button->text() == "Cancel";
    };
    EXPECT_FALSE(is_on_cancel());
    for (int tab = 0; tab < 20 && !is_on_cancel(); ++tab) {
        key(Qt::Key_Tab);
    }
    key(Qt::Key_Return);
    EXPECT_EQ(dialog(), "");
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(DeleteDialog, ARefusalTakesTheLastPlansSummaryAway) {
    open(run / "model-10");
    press("Delete…");
    EXPECT_THAT(label("What happens"), HasSubstr("Deletes 1 save and frees"));
    EXPECT_THAT(label("Outcome"), HasSubstr("Training still resumes from step 30."));
    EXPECT_THAT(rows("Saves to delete", 3), ElementsAre("model-10 | Goes | Ticked", "model-20 | Stays | ",
                                                        "model-30 | Stays | Training resumes from it"));
    tick("Saves to delete", "model-10");
    EXPECT_THROW(find("What happens"), std::runtime_error);
    EXPECT_THAT(banners(), HasSubstr("No save is ticked"));
    EXPECT_FALSE(can_press("Copy as command"));
}

TEST_F(DeleteDialog, EnterInAFieldCommitsNothingAndTheCommandHasTheChoices) {
    open(run.root());
    pick("Run", "Prune…");
    fill("Keep last", "1");
    ASSERT_TRUE(can_press("Move to trash"));
    key(Qt::Key_Return);
    EXPECT_EQ(tree_of(run.root()), before);
    press("Copy as command");
    EXPECT_THAT(QGuiApplication::clipboard()->text().toStdString(),
                testing::AllOf(StartsWith("ckptscope-cli prune "), HasSubstr(run.root()),
                               testing::ContainsRegex("--keep-last[ =]1")));
    EXPECT_TRUE(can_press("Copied"));
}

TEST_F(DeleteDialog, ALongListIsSearchedAndMarksUnhealthySaves) {
    SteadyRun{.steps = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}, .nan_from = 13}.write(out);
    open(out.root());
    press("Delete…");
    fill("Search saves", "nan");
    tick("Saves to delete", "checkpoint-13");
    EXPECT_THAT(rows("Saves to delete", 4),
                ElementsAre("checkpoint-13 | Goes | Ticked | NaN", StartsWith("checkpoint-14 | Goes")));
    press("Move to trash");
    EXPECT_EQ(saves().back(), "checkpoint-12");
}

TEST_F(DeleteDialog, TheTrashOpensOnTheLastChange) {
    open(run / "model-10");
    press("Delete…");
    press("Move to trash");
    press("Trash");
    press("Undo this change…");
    press("Undo it");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20", "model-30"));
}

TEST_F(DeleteDialog, ARollBackIsToldOnceAndEnterConfirmsIt) {
    open(run / "model-10");
    pick("Run", "Roll back to this save…");
    key(Qt::Key_Return);
    EXPECT_THAT(banners(), testing::StartsWith("Rolled back run "));
    EXPECT_THAT(banners(), testing::AllOf(HasSubstr("is set aside"),
                                          HasSubstr("TensorFlow will resume from model-10.")));
}

TEST_F(DeleteDialog, ACopiedRunIsRepairedFromItsBanner) {
    write_tensorflow_run(out);
    write_state(run, {"model-10", "model-20", "model-30"}, out.root() + "/");
    age(run.root());
    open(run.root());
    press("Repair…");
    press("Repair");
    EXPECT_THAT(read_file(run / "checkpoint"), Not(HasSubstr(out.root())));
    EXPECT_FALSE(can_press("Repair…"));
}

TEST_F(DeleteDialog, AnInterruptedChangeIsRecoveredFromItsBanner) {
    run.write("_ckptscope/staging/000001/model-31.index", "half");
    open(run.root());
    EXPECT_THAT(banners(), StartsWith("A change to this run was interrupted."));
    press("Recover");
    EXPECT_THAT(banners(), Not(HasSubstr("was interrupted. Nothing is lost")));
    EXPECT_FALSE(std::filesystem::exists(run / "_ckptscope"));
}

}  // namespace
}  // namespace ckptscope::test
