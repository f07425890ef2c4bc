#include <QApplication>

#include "tests/support/graphs.h"
#include "tests/ui/change_fixture.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Frame : public ChangeWindowTest {
protected:
    std::string front_tab() {
        const auto& bar = find<QTabBar>("Views");
        return bar.tabText(bar.currentIndex()).toStdString();
    }

    QRect place_of(const QString& name) { return {find(name).mapTo(&window, QPoint()), find(name).size()}; }
};

TEST_F(Frame, NothingMovesWhenTheBannerComes) {
    write_tensorflow_run(out);
    write_save(out, 30, NAN);
    for (const int width : {1440, 1280, 1000}) {
        window.resize(width, 720);
        open(run.root());
        ASSERT_EQ(banners(), "");
        const QRect tabs = place_of("Views");
        const int top = place_of("Variables").top();
        open(out.root());
        EXPECT_EQ(place_of("Views"), tabs);
        EXPECT_EQ(place_of("Variables").top(), top);
        EXPECT_FALSE(place_of("Notice").intersects(tabs));
        EXPECT_TRUE(can_press("Show the rows")) << width;
        EXPECT_EQ(window.width(), width);
    }
}

TEST_F(Frame, AnUnshardedGraphShowsItsLostVariablesFirstAndTheRestBehindMore) {
    run.write("graph.pbtxt", tf::variable("b", {1}, "/cpu:0") + tf::variable("w", {3}, "/cpu:1") +
                                 tf::variable("forgotten", {}) + tf::saver("save", {"b", "w"}, false));
    open(run.root());
    EXPECT_EQ(find("Notice").accessibleDescription(),
              "The graph never saves 1 variable, so a restart loses forgotten.");
    press("+1 more");
    EXPECT_TRUE(std::ranges::any_of(find("All notices").findChildren<QLabel*>(), [](const QLabel* each) {
        return each->text().contains("is not sharded");
    }));
    QTest::keyClick(QApplication::activePopupWidget()->focusWidget(), Qt::Key_Escape);
    EXPECT_EQ(QApplication::activePopupWidget(), nullptr);
}

TEST_F(Frame, TheSearchBoxAndEveryActionShowInANarrowWindow) {
    open(run.root());
    for (const int width : {1199, 1100, 1000, 900, 1440}) {
        window.resize(width, 720);
        settle();
        EXPECT_GE(find("Search variables").width(), 160);
        EXPECT_TRUE(window.rect().contains(place_of("Search variables"))) << width;
        EXPECT_TRUE(can_press("Delete…")) << width;
    }
    EXPECT_EQ(window.findChild<QToolBar*>()->toolButtonStyle(), Qt::ToolButtonTextBesideIcon);
}

TEST_F(Frame, EnterInTheSearchStaysInAViewThatItFilters) {
    open(run.root());
    for (const char* tab : {"Compare", "History", "Variables"}) {
        go_to_tab(tab);
        fill("Search variables", "w");
        key(Qt::Key_Return);
        EXPECT_EQ(front_tab(), tab);
    }
    EXPECT_EQ(window.focusWidget(), &find("Variables"));
}

TEST_F(Frame, TheSearchLastsFromSaveToSaveButNotIntoAnotherRun) {
    write_paddle_run(out);
    open(run.root());
    fill("Search variables", "w");
    key(Qt::Key_PageUp, Qt::ControlModifier);
    EXPECT_THAT(rows("Variables"), ElementsAre("w"));
    go_to_tab("Shards");
    open(out.root());
    EXPECT_EQ(find<QLineEdit>("Search variables").text(), "");
    EXPECT_EQ(front_tab(), "Shards");
}

TEST_F(Frame, SelectedSavesAreComparedOldestWithNewestEvenAcrossRuns) {
    write_tensorflow_run(out);
    const auto path_in = [this](const QString& chooser) {
        return dynamic_cast<ui::SaveChooser&>(find(chooser)).current().path;
    };
    open(out.root());
    open(run / "model-20");
    for (const std::vector<std::string>& saves :
         {std::vector{run / "model-10", run / "model-20", run / "model-30"},
          std::vector{run / "model-10", out / "model-30"}}) {
        go_to_tab("Variables");
        Q_EMIT session.changes().comparison_wanted(saves);
        settle();
        EXPECT_EQ(path_in("Save A"), saves.front());
        EXPECT_EQ(path_in("Save B"), saves.back());
    }
}

TEST_F(Frame, ALongFailureOnTheStartPageKeepsToThreeLinesUntilItIsUnfolded) {
    session.report(
        Error(Error::Kind::InputOutput,
              {.file = "a", .cause = QString("the disk has failed, ").repeated(25).toStdString()}));
    settle();
    auto* words = find("Failure").findChild<QLabel*>();
    const int line = words->fontMetrics().lineSpacing();
    EXPECT_TRUE(QTest::qWaitFor([&] { return words->height() < 4 * line; }));
    words->setFocus();
    key(Qt::Key_Tab);
    key(Qt::Key_Return);
    EXPECT_TRUE(QTest::qWaitFor([&] { return words->height() >= 4 * line; }));
}

TEST_F(Frame, TheStartPageSaysWhyAPathDidNotOpenAndThatOutlivesTheNextPath) {
    const std::string page = out.write("model.ckpt", "<html>");
    open(page);
    EXPECT_THAT(find("Failure").accessibleDescription().toStdString(), HasSubstr("this is an HTML page"));
    open(run.root());
    EXPECT_EQ(banners(), "");
    pick("File", "Close run");
    session.open_all({page, run.root()});
    settle();
    EXPECT_THAT(find("Result").accessibleDescription().toStdString(), HasSubstr("this is an HTML page"));
}

}  // namespace
}  // namespace ckptscope::test
