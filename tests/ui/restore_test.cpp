#include <unistd.h>

#include <QComboBox>
#include <QScopeGuard>

#include <cmath>

#include "tests/ui/restore_fixture.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class RestoreDialog : public RestoreWindowTest {
protected:
    void spoil_the_last_save() {
        write_save(run, 30, NAN);
        age(run.root());
        before = tree_of(run.root());
    }

    void ask_to_restore_w() { ask_to_restore(run.root(), "w"); }
};

TEST_F(RestoreDialog, TheSelectedVariableComesBackWithItsSlotAsTheNextSaveAndUndoRemovesThat) {
    ask_to_restore_w();
    EXPECT_THAT(rows("Variables to tick"), ElementsAre("b", "global_step", "w"));
    EXPECT_THAT(restored(), ElementsAre(AllOf(StartsWith("w | Step 20"), HasSubstr("| All | Fits"))));
    EXPECT_THAT(summary(), AllOf(HasSubstr("The result is clean."),
                                 HasSubstr("w comes from step 20, with the optimizer slots."),
                                 HasSubstr("Everything else keeps its values from step 30."),
                                 HasSubstr("global_step is set from 30 to 31")));
    EXPECT_EQ(tree_of(run.root()), before);

    press("Restore as step 31");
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
    choose_save("Take all from", "10");
    press("Advanced");
    press("Set to zero");
    tick_variable("b");
    choose("Save as", "Replace it in place");
    press("Restore in place");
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
    tick_variable("w");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(20));
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(30, 1));
}

TEST_F(RestoreDialog, TheDriftMapOffersItForTheSelectedVariable) {
    open(run.root());
    click_row("Variables", "b");
    go_to_tab("History");
    right_click(find("Drift map"));
    pick("Restore from another save…");
    EXPECT_THAT(restored(1), ElementsAre("b"));
}

TEST_F(RestoreDialog, TheNaNBannerMendsWhatIsHitFromTheLastCleanSave) {
    spoil_the_last_save();
    open(run.root());
    press("Restore from 20…");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(20, 1));
    EXPECT_THAT(values(run / "model-31", "w/Adam"), ElementsAre(20, 2));
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(20));
    EXPECT_THAT(banners(), testing::Not(HasSubstr("Roll back")));
}

TEST_F(RestoreDialog, TheNaNBannerRollsBackAndHistoryReturnsWhatWasSetAside) {
    spoil_the_last_save();
    open(run.root());
    press("Roll back to 20…");
    press("Show the files");
    EXPECT_THAT(rows("Files", 2), Contains(StartsWith("Set aside | model-30")));
    press("Roll back");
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
    smaller.add("w/Adam", {1}, packed<float>({7}), 0);
    smaller.write(out, "small");
    ask_to_restore_w();
    choose_checkpoint("From", out / "small.index");
    EXPECT_THAT(summary(), AllOf(HasSubstr("[2]"), HasSubstr("[1]"), HasSubstr("“Copy the overlap” copies")));
    EXPECT_FALSE(can_press("Restore"));

    press("Copy the overlap");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(7, 1));
}

TEST_F(RestoreDialog, ARenameThatFindsTheSourcesIsSuggested) {
    Bundle scoped(1);
    scoped.add("old/b", {1}, packed<float>({5}), 0);
    scoped.add("old/w", {2}, packed<float>({7, 8}), 0);
    scoped.add("old/w/Adam", {2}, packed<float>({9, 9}), 0);
    scoped.write(out, "scoped");
    ask_to_restore_w();
    choose_checkpoint("From", out / "scoped.index");
    EXPECT_FALSE(can_press("Restore"));
    press("Rename “old/” → “”");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(7, 8));
}

TEST_F(RestoreDialog, ASaveThatAppearsAfterThePlanStopsItUntilItIsMadeAgain) {
    ask_to_restore_w();
    write_save(run, 40, 40);
    write_state(run, {"model-20", "model-30", "model-40"});
    age(run.root());
    const Tree trained = tree_of(run.root());
    press("Restore as step 31");
    EXPECT_THAT(summary(), HasSubstr("changed since"));
    EXPECT_EQ(tree_of(run.root()), trained);

    press("Plan again");
    press("Restore as step 41");
    EXPECT_EQ(session.run()->resume, "model-41");
}

TEST_F(RestoreDialog, EachVariableHasItsOwnSourceAndSelectedRowsChangeTogether) {
    ask_to_restore_w();
    tick_variable("b");
    click_cell(0, 0);
    click_cell(1, 0, Qt::ShiftModifier);
    choose_save("From", "10");
    EXPECT_THAT(restored(2), ElementsAre(StartsWith("b | Step 10"), StartsWith("w | Step 10")));
    click_cell(0, 0);
    choose_save("From", "20");
    EXPECT_THAT(summary(), HasSubstr("1 variable comes from step 10 and 1 from step 20"));

    press("Advanced");
    press("Keep in draft");
    EXPECT_EQ(status("Draft"), "2 changes in the draft");
    press("Draft");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(20));
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(10, 1));
}

TEST_F(RestoreDialog, AKeptDraftKeepsItsOwnChoiceOfSlots) {
    open(run.root());
    const CheckpointName source{run / "model-20", "model-20"};
    session.changes().keep({.base = {run / "model-30", "model-30"},
                            .restorations = {{.source = source, .targets = {"w"}, .slots = Slots::Keep},
                                             {.source = source, .targets = {"b"}}}});
    press("Draft");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(20, 1));
    EXPECT_THAT(values(run / "model-31", "w/Adam"), ElementsAre(30, 2));
}

TEST_F(RestoreDialog, TheKeyboardReachesTheDropDownsAndEnterNeverCommits) {
    ask_to_restore_w();
    find("What will be restored").setFocus();
    key(Qt::Key_Tab);
    EXPECT_TRUE(find("From").hasFocus());
    key(Qt::Key_Tab);
    EXPECT_TRUE(find("Rows").hasFocus());
    key(Qt::Key_Down);
    pick("All");

    press("Advanced");
    for (const char* name :
         {"Search by name or pattern", "Step", "Rename in the source", "Keep last", "Save as"}) {
        find(name).setFocus();
        key(Qt::Key_Return);
        ASSERT_THAT(dialog(), testing::StartsWith("Restore variables in ")) << name;
    }
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(RestoreDialog, ATypedPatternStopsTheRestoreUntilItIsUsedOrCleared) {
    ask_to_restore_w();
    fill("Search by name or pattern", "nothing");
    EXPECT_FALSE(can_press("Restore") || can_press("Restore as step 31"));
    press("Clear the search");
    EXPECT_TRUE(can_press("Restore as step 31"));

    fill("Search by name or pattern", "*b*");
    EXPECT_THAT(rows("Variables to tick"), ElementsAre("b", "global_step"));
    EXPECT_THAT(summary(), HasSubstr("*b*"));
    EXPECT_FALSE(can_press("Restore") || can_press("Restore as step 31"));
    press("Tick the 2 matches");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(20));
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(20, 1));
}

TEST_F(RestoreDialog, TickingAScopeTicksOnlyWhatIsShown) {
    for (const int step : {1, 2}) {
        std::vector<Floats> weights;
        for (const char* name : {"head", "m.h.10.bias", "m.h.10.weight", "m.h.2.bias", "m.h.2.weight"}) {
            weights.push_back({name, {1}, {static_cast<float>(step)}});
        }
        folder.write("step_" + std::to_string(step) + ".safetensors", pt::safetensors(weights));
    }
    ask_to_restore(folder.root(), "head");
    EXPECT_THAT(rows("Variables to tick"), ElementsAre("head", "m.h", "  2", "    bias", "    weight", "  10",
                                                       "    bias", "    weight"));
    fill("Search by name or pattern", "bias");
    tick_variable("m.h");
    fill("Search by name or pattern", "");
    EXPECT_THAT(restored(1), ElementsAre("head", "m.h.2.bias", "m.h.10.bias"));
    const QModelIndex scope = find<QTreeView>("Variables to tick").model()->index(1, 0);
    EXPECT_EQ(scope.data(Qt::AccessibleTextRole).toString(), "m.h 2 of 4");
    EXPECT_EQ(scope.data(Qt::CheckStateRole).toInt(), Qt::PartiallyChecked);
}

TEST_F(RestoreDialog, TiedWeightsAreTickedAndGivenASourceTogether) {
    for (const int step : {1, 2, 3}) {
        folder.write("step_" + std::to_string(step) + ".pt",
                     pt::torch_dict({}, {{"embed", pt::flat("9", 1)}, {"head", pt::flat("9", 1)}},
                                    {{"9", {static_cast<float>(step)}}}));
    }
    age(folder.root());
    ask_to_restore(folder.root(), "embed");
    tick_variable("head");
    EXPECT_THAT(restored(), testing::IsEmpty());
    EXPECT_THAT(summary(), HasSubstr("Nothing is ticked yet"));
    tick_variable("head");
    choose_save("From", "step_1");
    EXPECT_THAT(restored(2), ElementsAre("embed | Step 1", "head | Step 1"));
    press("Restore as step 4");
    EXPECT_THAT(values(folder / "step_4.pt", "head"), ElementsAre(1));
}

TEST_F(RestoreDialog, ASlotThatIsAskedForAloneLeavesItsVariable) {
    ask_to_restore(run.root(), "w/Adam");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(30, 1));
    EXPECT_THAT(values(run / "model-31", "w/Adam"), ElementsAre(20, 2));
}

TEST_F(RestoreDialog, ARefusedSlotMovesItsVariableFirstAndOpensItsOption) {
    Bundle bare(1);
    bare.add("b", {1}, packed<float>({5}), 0);
    bare.add("w", {2}, packed<float>({7, 8}), 0);
    ask_to_restore_w();
    tick_variable("b");
    choose_checkpoint("Take all from", bare.write(out, "bare") + ".index");
    EXPECT_THAT(restored(), ElementsAre(HasSubstr("Slot Adam: bare has no such slot"), StartsWith("b |")));
    press("Keep as is");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(7, 8));
    EXPECT_THAT(values(run / "model-31", "w/Adam"), ElementsAre(30, 2));
}

TEST_F(RestoreDialog, ATypedRenameCountsAtOnceAndAMistakeLeavesTheTable) {
    ask_to_restore_w();
    press("Advanced");
    for (const char* mistake : {"old", "old=new"}) {
        fill("Rename in the source", mistake);
        EXPECT_THAT(summary(), HasSubstr("old"));
        EXPECT_THAT(restored(1), ElementsAre("w"));
        EXPECT_FALSE(can_press("Restore") || can_press("Restore as step 31"));
    }
    tick_variable("w");
    tick_variable("b");
    fill("Rename in the source", "w=b");
    EXPECT_THAT(restored(), ElementsAre(HasSubstr("[2] in model-20")));
}

TEST_F(RestoreDialog, AReadOnlyRunOffersToWriteElsewhere) {
    namespace fs = std::filesystem;
    constexpr uid_t kGuest = 2002;
    const std::string shared = folder / "shared/run";
    fs::create_directories(shared);
    fs::copy(run.root(), shared);
    age(shared);
    for (fs::path above = folder.root(); above != fs::temp_directory_path(); above = above.parent_path()) {
        fs::permissions(above, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
    }
    fs::create_directory(folder / "home");
    fs::permissions(folder / "home", fs::perms::all);
    const auto set_writable = [&](fs::perm_options how) {
        fs::permissions(shared, fs::perms::owner_write, how);
        fs::permissions(folder / "shared", fs::perms::owner_write, how);
    };
    const uid_t user = ::geteuid();
    const auto put_back = qScopeGuard([&, home = qgetenv("HOME")] {
        EXPECT_EQ(::seteuid(user), 0);
        set_writable(fs::perm_options::add);
        qputenv("HOME", home);
    });
    set_writable(fs::perm_options::remove);
    qputenv("HOME", (folder / "home").c_str());
    if (user == 0 && ::seteuid(kGuest) != 0) {
        GTEST_SKIP() << "root can write anywhere";
    }

    ask_to_restore(shared, "w");
    EXPECT_THAT(summary(), HasSubstr("“New checkpoint elsewhere” writes the result to another folder"));
    press("Write it elsewhere");
    press("Restore as model-30");
    EXPECT_THAT(values(folder / "home/run-export/model-30", "w"), ElementsAre(20, 1));
}

TEST_F(RestoreDialog, EightRowsShowInASmallWindow) {
    window.resize(1280, 720);
    ask_to_restore_w();
    const auto& table = find<QTreeView>("What will be restored");
    EXPECT_LE(front().height(), 720);
    EXPECT_GE(table.viewport()->height(), 8 * table.sizeHintForRow(0));
}

}  // namespace
}  // namespace ckptscope::test
