#include "tests/ui/sidebar_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

using SeveralSaves = SidebarTest;

TEST_F(SeveralSaves, AreSelectedWithoutOpeningAndDeletedExactly) {
    open(run.root());
    click_on(row_of("run", "10"));
    key(Qt::Key_Down, Qt::ShiftModifier);
    EXPECT_EQ(session.save()->name, "model-10");
    EXPECT_EQ(label("Selection"), "2 saves selected");
    EXPECT_EQ(label("Size of the selection"),
              byte_text(session.run()->saves[0].bytes + session.run()->saves[1].bytes));
    press_in_strip("Delete");
    EXPECT_EQ(dialog(), "Delete steps 10 and 20 of run");
    press("Move to trash");
    EXPECT_THAT(saves(), ElementsAre("model-30"));
    EXPECT_THROW(find("Selection"), std::runtime_error);
}

TEST_F(SeveralSaves, DeleteNeverTakesTheOpenSaveIfItIsNotHighlighted) {
    open(run.root());
    click_on(row_of("run", "10"), Qt::ControlModifier);
    click_on(row_of("run", "30"), Qt::ControlModifier);
    ASSERT_EQ(session.save()->name, "model-30");
    key(Qt::Key_Delete);
    EXPECT_EQ(dialog(), "Delete step 10 of run");
    press("Cancel");
    press("Delete…");
    EXPECT_EQ(dialog(), "Delete step 10 of run");
    press("Cancel");
    click_on(row_of("run"));
    EXPECT_FALSE(can_press("Delete…"));
}

TEST_F(SeveralSaves, OfARunThatIsNotOpenAreDeletedFromThatRun) {
    open_in_folder("run-10");
    const Tree shown = tree_of(folder / "run-10");
    expand("run-2");
    click_on(row_of("run-2", "10"), Qt::ControlModifier);
    EXPECT_FALSE(strip_button("Delete").isEnabled());
    EXPECT_THAT(strip_button("Delete").toolTip().toStdString(), HasSubstr("several runs"));
    key(Qt::Key_Delete);
    EXPECT_EQ(dialog(), "");

    click_on(row_of("run-2", "10"), Qt::ControlModifier);
    click_on(row_of("run-2", "20"), Qt::ShiftModifier);
    press_in_strip("Delete");
    EXPECT_EQ(dialog(), "Delete steps 10 and 20 of run-2");
    press("Move to trash");
    EXPECT_FALSE(std::filesystem::exists(folder / "run-2/checkpoint-20"));
    EXPECT_TRUE(std::filesystem::exists(folder / "run-2/checkpoint-30"));
    EXPECT_EQ(tree_of(folder / "run-10"), shown);
}

TEST_F(SeveralSaves, AreComparedOldestFirstAndCleared) {
    age(folder / "run-2", std::chrono::minutes(60));
    open_in_folder("run-10");
    const std::vector<std::string>& compared = record(&ui::Changes::comparison_wanted);
    expand("run-2");
    click_on(row_of("run-2", "10"), Qt::ControlModifier);
    click_on(row_of("run-10", "20"), Qt::ControlModifier);
    press_in_strip("Compare");
    EXPECT_THAT(compared, ElementsAre(folder / "run-10/checkpoint-20", folder / "run-10/checkpoint-30",
                                      folder / "run-2/checkpoint-10"));
    press("Clear the selection");
    EXPECT_THAT(highlighted(), ElementsAre("30"));
}

TEST_F(SeveralSaves, AreAveragedEvenIfAnotherRunIsShown) {
    open(run.root());
    open(folder / "run-2");
    click_on(row_of("run", "10"), Qt::ControlModifier);
    click_on(row_of("run", "20"), Qt::ShiftModifier);
    press_in_strip("Average");
    settle();
    EXPECT_EQ(dialog(), "Average steps 10 and 20 of run");
    press("Write model-20");
    EXPECT_THAT(values(run.root() + "-export/model-20", "b"), ElementsAre(15));
}

TEST_F(SeveralSaves, AreArchivedExactly) {
    open(run.root());
    click_on(row_of("run", "10"), Qt::ControlModifier);
    press_in_strip("Archive");
    EXPECT_EQ(dialog(), "Archive steps 10 and 30 of run");
    fill("Archive file", out / "two.ckptz");
    press("Write the archive");
    open(out / "two.ckptz");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-30"));
}

TEST_F(SeveralSaves, HistoryAndTheSidebarShareTheirSelection) {
    open(run.root());
    go_to_tab("History");
    press("Saves");
    click_row("Saves", "model-10");
    key(Qt::Key_Down, Qt::ShiftModifier);
    EXPECT_EQ(session.save()->name, "model-10");
    EXPECT_THAT(highlighted(), ElementsAre("10", "20"));
    key(Qt::Key_Delete);
    EXPECT_EQ(dialog(), "Delete steps 10 and 20 of run");
    press("Cancel");
    click_on(row_of("run", "30"), Qt::ControlModifier);
    EXPECT_THAT(find<ui::RowsTable>("Saves").selected_row_numbers(), ElementsAre(0, 1, 2));
}

TEST_F(SeveralSaves, SpaceTicksARangeInADialogAndItsTitleFollows) {
    open(run / "model-10");
    press("Delete…");
    find("Saves to delete").setFocus();
    key(Qt::Key_Down, Qt::ShiftModifier);
    key(Qt::Key_Space);
    EXPECT_EQ(dialog(), "Delete steps 10 and 20 of run");
    key(Qt::Key_Space);
    EXPECT_EQ(dialog(), "Delete saves of run");
    EXPECT_FALSE(can_press("Move to trash"));
}

TEST_F(SeveralSaves, RollingBackNamesItsSaveAndSaysWhatItDoes) {
    open(run / "model-10");
    pick("Run", "Roll back to this save…");
    EXPECT_EQ(dialog(), "Roll back to step 10 of run");
    EXPECT_THAT(label("Subtitle"), AllOf(StartsWith("Makes the next start of training load this whole save."),
                                         HasSubstr("running")));
}

using SeveralRuns = SidebarTest;

TEST_F(SeveralRuns, AreCheckedPrunedAndClosedFromTheStrip) {
    open_in_folder("run-2");
    const std::vector<std::string>& pruned = record(&ui::Changes::pruning_of_runs_wanted);
    click_on(row_of("run-2"));
    click_on(row_of("sick"), Qt::ShiftModifier);
    EXPECT_EQ(label("Selection"), "3 runs selected");
    press_in_strip("Prune");
    EXPECT_THAT(pruned, ElementsAre(folder / "run-10", folder / "run-2", folder / "sick"));
    press_in_strip("Check");
    wait_for_folder();
    EXPECT_THAT(spoken(), Contains(StartsWith("sick, NaN since step 30")));
    press_in_strip("Close");
    EXPECT_THAT(session.items(), IsEmpty());
}

TEST_F(SeveralRuns, TheShownFolderSharesItsSelectionWithTheSidebarAndTheMenus) {
    open(folder.root());
    wait_for_folder();
    const std::vector<std::string>& archived = record(&ui::Changes::archiving_of_runs_wanted);
    EXPECT_THAT(enabled_changes(), IsEmpty());
    session.folder()->select({folder / "run-2"});
    EXPECT_THAT(highlighted(), ElementsAre("run-2"));
    QTest::keyClick(&list(), Qt::Key_Down, Qt::ShiftModifier);
    EXPECT_THAT(session.folder()->selection(), ElementsAre(folder / "run-10", folder / "run-2"));
    EXPECT_THAT(enabled_changes(), testing::UnorderedElementsAre("Prune…", "Archive…"));
    pick("File", "Archive…");
    EXPECT_THAT(archived, ElementsAre(folder / "run-10", folder / "run-2"));
}

}  // namespace
}  // namespace ckptscope::test
