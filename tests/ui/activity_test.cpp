#include <QApplication>
#include <QClipboard>

#include "tests/ui/change_fixture.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Results : public ChangeWindowTest {
protected:
    void delete_the_open_save() {
        press("Delete…");
        press("Move to trash");
        window.activateWindow();
        ASSERT_TRUE(QTest::qWaitForWindowActive(&window));
    }

    ui::Toasts& toasts() const { return window.activity().toasts(); }

    /// The buttons that Activity offers, besides Copy.
    std::vector<std::string> offers_in_activity() {
        key(Qt::Key_A, Qt::ControlModifier | Qt::ShiftModifier);
        std::vector<std::string> titles;
        for (const QPushButton* button : find("Activity").findChildren<QPushButton*>()) {
            if (button->isVisible() && button->text() != "Copy") {
                titles.push_back(button->text().toStdString());
            }
        }
        find("Activity").hide();
        return titles;
    }

    static PlanSummary pruning_of(const std::string& folder, Step::Action action) {
        constexpr std::uint64_t kGiB = std::uint64_t{1} << 30U;
        PlanSummary plan;
        plan.title = "Prune 2 of 3 saves";
        plan.folder = folder;
        plan.number = 7;
        plan.steps = {
            {action, "a.index", "a", kGiB}, {action, "a.data", "a", kGiB}, {action, "b", "b", kGiB}};
        plan.takes_saves_away = true;
        plan.is_permanent = action == Step::Action::Delete;
        plan.bytes_freed = plan.is_permanent ? 3 * kGiB : 0;
        return plan;
    }
};

TEST_F(Results, AToastNamesItsRunAndLeavesTheFocusAlone) {
    open(run / "model-10");
    find("Variables").setFocus();
    delete_the_open_save();
    EXPECT_THAT(banners(),
                AllOf(StartsWith("Deleted model-10 Moved "), HasSubstr(" from run to the trash.")));
    EXPECT_EQ(window.focusWidget(), &find("Variables"));
    press("Dismiss");
    EXPECT_EQ(window.focusWidget(), &find("Variables"));
    EXPECT_EQ(banners(), "");
}

TEST_F(Results, AToastLastsEightSecondsAndLongerWhileHoveredAndAnErrorStays) {
    EXPECT_EQ(ui::Toasts(&window).brief_time(), std::chrono::seconds(8));
    open(run.root());
    toasts().set_brief_time(std::chrono::milliseconds(20));
    open(out.write("model.ckpt", "<html>"));
    window.activity().post({ui::Tone::Accent, "Pinned"});
    toasts().shown().back()->setAttribute(Qt::WA_UnderMouse);
    QTest::qWait(100);
    ASSERT_EQ(toasts().shown().size(), 2);
    toasts().shown().back()->setAttribute(Qt::WA_UnderMouse, false);
    EXPECT_TRUE(QTest::qWaitFor([this] { return toasts().shown().size() == 1; }));
    EXPECT_THAT(banners(), HasSubstr("HTML page"));
}

TEST_F(Results, TheKeyboardReachesAToastAndReturnsFromIt) {
    open(run / "model-10");
    find("Variables").setFocus();
    delete_the_open_save();
    key(Qt::Key_F6);
    key(Qt::Key_Return);
    press("Undo it");
    EXPECT_EQ(tree_of(run.root()), before);
    window.activateWindow();
    ASSERT_TRUE(QTest::qWaitForWindowActive(&window));
    key(Qt::Key_F6);
    key(Qt::Key_Escape);
    EXPECT_EQ(banners(), "");
    EXPECT_EQ(window.focusWidget(), &find("Variables"));
}

TEST_F(Results, ActivityKeepsAnUndoUntilItIsUsed) {
    open(run / "model-10");
    delete_the_open_save();
    press("Dismiss");
    EXPECT_THAT(offers_in_activity(), ElementsAre("Undo"));
    press("Activity");
    undo_from_the_banner();
    EXPECT_EQ(tree_of(run.root()), before);
    window.activateWindow();
    ASSERT_TRUE(QTest::qWaitForWindowActive(&window));
    EXPECT_THAT(offers_in_activity(), ElementsAre());
    EXPECT_EQ(window.activity().button()->accessibleDescription(), "2");
}

TEST_F(Results, EmptyingTheTrashEndsTheUndoOfADeletion) {
    open(run / "model-10");
    delete_the_open_save();
    pick("Run", "Trash…");
    press("Empty the trash");
    EXPECT_THAT(banners(), StartsWith("Emptied the trash"));
    EXPECT_FALSE(can_press("Undo"));
}

TEST_F(Results, EveryErrorIsKeptWholeWithItsHint) {
    open(run.root());
    const std::string cause = std::string(500, 'x') + " in the middle " + std::string(500, 'y');
    for (const char* file : {"a", "b", "c", "d", "e"}) {
        session.report(
            Error(Error::Kind::InputOutput, {.file = file, .cause = cause, .hint = "Mount the disk."}));
    }
    EXPECT_EQ(toasts().shown().size(), 3);
    press("Activity");
    const QList<QPushButton*> copies = find("Activity").findChildren<QPushButton*>();
    ASSERT_EQ(copies.size(), 5);
    copies.last()->click();
    EXPECT_EQ(QApplication::clipboard()->text().toStdString(), "a: " + cause + ". Mount the disk.");
}

TEST_F(Results, ManyRunsMakeOneToastWhoseUndoNamesEachThatCanBeUndone) {
    open(run.root());
    QObject::disconnect(&session.changes(), &ui::Changes::undo_wanted, nullptr, nullptr);  // No dialog opens.
    std::vector<std::string> asked;
    QObject::connect(&session.changes(), &ui::Changes::undo_wanted,
                     [&asked](const std::vector<ui::ChangeName>& names) {
                         for (const ui::ChangeName& name : names) {
                             asked.push_back(name.folder + " " + std::to_string(name.number.value()));
                         }
                     });
    Q_EMIT session.changes().committed({pruning_of(run.root(), Step::Action::Trash),
                                        pruning_of(out / "b", Step::Action::Trash),
                                        pruning_of(out / "c", Step::Action::Delete)});
    settle();
    EXPECT_EQ(banners(),
              "Deleted 6 saves Moved 6.00 GiB from 3 runs to the trash. 3.00 GiB is freed in 3 runs.\n");
    press("Undo");
    EXPECT_THAT(asked, ElementsAre(run.root() + " 7", out / "b 7"));
}

}  // namespace
}  // namespace ckptscope::test
