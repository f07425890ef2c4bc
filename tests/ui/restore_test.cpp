#include <QComboBox>

#include <cmath>

#include "tests/support/builders.h"
#include "tests/ui/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class RestoreDialog : public ChangeWindowTest {
protected:
    void spoil_the_last_save() {
        write_save(run, 30, NAN);
        age(run.root());
        before = tree_of(run.root());
    }

    void choose_source(const std::string& path) {
        find<QComboBox>("Source").setFocus();
        key(Qt::Key_End);
        choose_file(path);
    }

    void ask_to_restore_w() {
        open(run.root());
        click_row("Variables", "w");
        press("Restore…");
    }
};

TEST_F(RestoreDialog, TheSelectedVariableComesBackWithItsSlotAsTheNextSaveAndUndoRemovesThat) {
    ask_to_restore_w();
    EXPECT_THAT(rows("What is restored", 2), ElementsAre("w | w", HasSubstr("Adam")));
    EXPECT_THAT(rows("Files", 2), Contains(StartsWith("Write | model-31.index")));
    EXPECT_THAT(label("Note"), HasSubstr("what is restored is from step 20, and the rest from 30"));
    EXPECT_EQ(tree_of(run.root()), before);

    press("Write model-31");
    EXPECT_EQ(dialog(), "");
    EXPECT_EQ(label("Open save"), "model-31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(20, 1));
    EXPECT_THAT(values(run / "model-31", "w/Adam"), ElementsAre(20, 2));
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(30));
    EXPECT_THAT(values(run / "model-31", "global_step"), ElementsAre(31));

    undo_from_the_banner();
    EXPECT_EQ(tree_of(run.root()), before);
    EXPECT_EQ(label("Open save"), "model-30");
}

TEST_F(RestoreDialog, SourceVariablesSlotsAndDestinationCanAllBeChosen) {
    ask_to_restore_w();
    find<QComboBox>("Source").setFocus();
    key(Qt::Key_Up);
    press("Set to zero");
    fill("Add variables", "b");
    key(Qt::Key_Return);
    press("Replace it in place");
    press("Write model-30");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20", "model-30"));
    EXPECT_THAT(values(run / "model-30", "w"), ElementsAre(10, 1));
    EXPECT_THAT(values(run / "model-30", "w/Adam"), ElementsAre(0, 0));
    EXPECT_THAT(values(run / "model-30", "b"), ElementsAre(10));

    undo_from_the_banner();
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(RestoreDialog, TickedRowsOfAComparisonAreRestoredFromA) {
    open(run.root());
    go_to_tab("Compare");
    EXPECT_FALSE(can_press("Restore from A…"));
    tick("Differences", "b");
    tick("Differences", "w");
    press("Restore 2 from A…");
    tick("What is restored", "w");
    press("Write model-31");
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(20));
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(30, 1));
}

TEST_F(RestoreDialog, TheDriftMapOffersItForTheSelectedVariable) {
    open(run.root());
    click_row("Variables", "b");
    go_to_tab("History");
    right_click(find("Drift map"));
    pick("Restore from another save…");
    EXPECT_THAT(rows("What is restored", 2), ElementsAre("b | b"));
}

TEST_F(RestoreDialog, TheNaNBannerMendsWhatIsHitFromTheLastCleanSave) {
    spoil_the_last_save();
    open(run.root());
    press("Restore from 20…");
    press("Write model-31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(20, 1));
    EXPECT_THAT(values(run / "model-31", "w/Adam"), ElementsAre(20, 2));
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(20));
    EXPECT_THAT(banners(), testing::Not(HasSubstr("Roll back")));
}

TEST_F(RestoreDialog, TheNaNBannerRollsBackAndHistoryReturnsWhatWasSetAside) {
    spoil_the_last_save();
    open(run.root());
    press("Roll back to 20…");
    EXPECT_THAT(rows("Files", 2), Contains(StartsWith("Set aside | model-30")));
    press("Resume from it");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20"));
    EXPECT_EQ(session.run()->resume, "model-20");
    EXPECT_EQ(status("Trash"), "Trash: empty");

    go_to_tab("History");
    press("Saves, 1 set aside");
    click_row("Saves", "model-30");
    right_click(*find<QTreeView>("Saves").viewport());
    pick("Put back…");
    press("Undo it");
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(RestoreDialog, AnotherShapeIsRefusedUntilTheOverlapIsAskedFor) {
    Bundle smaller(1);
    smaller.add("w", {1}, packed<float>({7}), 0);
    smaller.write(out, "small");
    ask_to_restore_w();
    press("Keep as is");
    choose_source(out / "small.index");
    EXPECT_THAT(banners(), AllOf(HasSubstr("[2]"), HasSubstr("[1]"), HasSubstr("“Copy the overlap” copies")));
    EXPECT_FALSE(can_press("Write"));

    press("Copy the overlap");
    press("Write model-31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(7, 1));
}

TEST_F(RestoreDialog, ARenameThatFindsTheSourcesIsSuggested) {
    Bundle scoped(1);
    scoped.add("old/b", {1}, packed<float>({5}), 0);
    scoped.add("old/w", {2}, packed<float>({7, 8}), 0);
    scoped.add("old/w/Adam", {2}, packed<float>({9, 9}), 0);
    scoped.write(out, "scoped");
    ask_to_restore_w();
    choose_source(out / "scoped.index");
    EXPECT_FALSE(can_press("Write"));
    press("Apply it");
    press("Write model-31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(7, 8));
}

TEST_F(RestoreDialog, ASaveThatAppearsAfterThePlanStopsItUntilItIsMadeAgain) {
    ask_to_restore_w();
    write_save(run, 40, 40);
    write_state(run, {"model-20", "model-30", "model-40"});
    age(run.root());
    const Tree trained = tree_of(run.root());
    press("Write model-31");
    EXPECT_THAT(banners(), HasSubstr("changed since"));
    EXPECT_EQ(tree_of(run.root()), trained);

    press("Plan again");
    press("Write model-41");
    EXPECT_EQ(session.run()->resume, "model-41");
}

}  // namespace
}  // namespace ckptscope::test
