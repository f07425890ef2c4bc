#include <QApplication>
#include <QClipboard>

#include "tests/support/graphs.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"
#include "tests/ui/compare_fixture.h"
#include "ui/compare/compare_view.h"
#include "ui/graph/graph_view.h"
#include "ui/history/drift_map.h"
#include "ui/history/history_view.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::UnorderedElementsAre;

class SeveralVariables : public ComparedModels {
protected:
    SeveralVariables() {
        const Model first = {ones("dense.a", {1024, 2}), ones("dense.b", {4}), ones("dense.c", {2}),
                             ones("head", {3}), ones("norm", {1})};
        write(1, first);
        write(2, with(first, "", 2));
        open(folder / "run");
    }

    void click_with(Qt::KeyboardModifiers keys, const QString& table, const QString& name) {
        auto& view = find<QTreeView>(table);
        const QModelIndexList found =
            view.model()->match(view.model()->index(0, 0), Qt::DisplayRole, name, 1, Qt::MatchRecursive);
        ASSERT_FALSE(found.isEmpty()) << name.toStdString();
        QTest::mouseClick(view.viewport(), Qt::LeftButton, keys, view.visualRect(found[0]).center());
        settle();
    }

    void search(const std::string& text) {
        key(Qt::Key_F, Qt::ControlModifier);
        key(Qt::Key_A, Qt::ControlModifier);
        key(Qt::Key_Backspace);
        type(QString::fromStdString(text));
    }

    void act(const QString& title) {
        press("Actions for the selected");
        pick(title);
    }

    std::string totals() { return label("Selected variables"); }
    std::string note(const QString& name) { return find(name).accessibleDescription().toStdString(); }
    std::set<std::string> dropped() const {
        return session.changes().draft_of(session.document()->name()).dropped;
    }
    std::vector<std::string> restored() { return rows("What will be restored"); }
};

TEST_F(SeveralVariables, AScopeCountsForItsVariablesAndEachCountsOnce) {
    click_row("Variables", "dense");
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("dense.a", "dense.b", "dense.c"));
    EXPECT_THROW(totals(), std::runtime_error);
    click_with(Qt::ControlModifier, "Variables", "b");
    click_with(Qt::ControlModifier, "Variables", "head");
    EXPECT_EQ(totals(), "4 variables selected, 2,057 values, 8.0 KiB");
    EXPECT_EQ(selected(), "head");

    key(Qt::Key_Delete);
    EXPECT_THAT(dropped(), ElementsAre("dense.a", "dense.b", "dense.c", "head"));
    act("Include again");
    act("Keep only these");
    EXPECT_THAT(dropped(), ElementsAre("norm"));

    go_to_tab("Details");
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("head"));
}

TEST_F(SeveralVariables, StaySelectedInAnotherArrangementAndSaveButNotWhenHidden) {
    click_row("Variables", "head");
    click_with(Qt::ControlModifier, "Variables", "c");
    press("Flat");
    session.step_through_saves(-1);
    settle();
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("dense.c", "head"));
    act("Copy 2 names");
    EXPECT_EQ(QApplication::clipboard()->text(), "head\ndense.c");
    search("hea");
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("head"));
}

TEST_F(SeveralVariables, AreRestoredTogetherInADialogThatSaysWhatItDoes) {
    click_row("Variables", "head");
    key(Qt::Key_Down, Qt::ShiftModifier);
    press("Restore the selected");
    EXPECT_THAT(restored(), ElementsAre("head", "norm"));
    EXPECT_THAT(front().windowTitle().toStdString(), testing::MatchesRegex("Restore variables in run, .*2"));
    EXPECT_THAT(label("Subtitle"),
                HasSubstr("Copies the ticked variables from another save into a new save."));

    click_row("Variables to tick", "a");
    key(Qt::Key_Down, Qt::ShiftModifier);
    key(Qt::Key_Space);
    EXPECT_THAT(restored(), ElementsAre("dense.a", "dense.b", "head", "norm"));
    click_row("What will be restored", "dense.a");
    click_with(Qt::ControlModifier, "What will be restored", "dense.b");
    click_with(Qt::ControlModifier, "What will be restored", "head");
    click_with(Qt::ControlModifier, "What will be restored", "dense.b");
    key(Qt::Key_Delete);
    EXPECT_THAT(restored(), ElementsAre("dense.b", "norm"));
}

TEST_F(SeveralVariables, AreExportedWithRealJsonValues) {
    press("Flat");
    click_row("Variables", "dense.a");
    click_with(Qt::ControlModifier, "Variables", "norm");
    act("Export 2 rows");
    ASSERT_TRUE(QTest::qWaitFor(
        [] { return qobject_cast<QMenu*>(QApplication::activePopupWidget()->parent()) != nullptr; }));
    pick("As JSON…");
    choose_file(folder / "rows.json");
    EXPECT_THAT(
        read_file(folder / "rows.json"),
        HasSubstr(
            R"([{"Name":"dense.a","Type":"float32","Shape":[1024,2],"Size":8192,"Values":null,"Std":0,"NaN, Inf":0},)"
            R"({"Name":"norm","Type":"float32","Shape":[1],"Size":4,"Values":2,"Std":null,"NaN, Inf":0}])"));
}

TEST_F(SeveralVariables, InCompareAreRestoredFromA) {
    go_to_tab("Compare");
    click_row("Differences", "dense.b");
    click_with(Qt::ControlModifier, "Differences", "head");
    EXPECT_EQ(shown(), "head");
    press("All 5");
    EXPECT_EQ(totals(), "2 variables selected, 7 values, 28 B");
    act("Restore from A…");
    EXPECT_THAT(rows("What will be restored", 2),
                ElementsAre(testing::MatchesRegex("dense.b .*1.*"), testing::MatchesRegex("head .*1.*")));
}

TEST_F(SeveralVariables, InHistoryAreRowsOfTheMap) {
    go_to_tab("History");
    press("Variables");
    auto& map = find<ui::DriftMap>("Drift map");
    click(map, map.point_of("dense.a", "checkpoint-2"));
    key(Qt::Key_Down, Qt::ShiftModifier);
    QTest::mouseClick(&map, Qt::LeftButton, Qt::ControlModifier, map.point_of("norm", "checkpoint-2"));
    press("Weight norm");
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("dense.a", "dense.b", "norm"));
    EXPECT_THAT(totals(), HasSubstr("3 variables selected"));
    press("Restore from 1…");
    EXPECT_THAT(restored(), ElementsAre("dense.a", "dense.b", "norm"));
    press("Cancel");

    map.setFocus();
    key(Qt::Key_A, Qt::ControlModifier);
    EXPECT_THAT(session.highlighted_variables(), SizeIs(5));
    key(Qt::Key_Home);
    EXPECT_THAT(session.highlighted_variables(), SizeIs(1));
}

TEST_F(SeveralVariables, InHistoryAreTensorsOfTheCell) {
    write(1, transformer(2), "layers");
    write(2, with(transformer(2), "", 2), "layers");
    open(folder / "layers");
    go_to_tab("History");
    auto& map = find<ui::DriftMap>("Drift map");
    click(map, map.point_of("model.layers.1.mlp.up_proj.weight", "checkpoint-2"));
    EXPECT_THAT(session.highlighted_variables(), SizeIs(6));
    click_row("Tensors of the cell", "mlp.up_proj");
    click_with(Qt::ControlModifier, "Tensors of the cell", "mlp.down_proj");
    press("Restore from 1…");
    EXPECT_THAT(restored(), UnorderedElementsAre("model.layers.1.mlp.up_proj.weight",
                                                 "model.layers.1.mlp.down_proj.weight"));
}

TEST_F(SeveralVariables, AListThatASearchEmptiesNamesTheSearch) {
    for (const auto& [tab, list] :
         {std::pair("History", "Drift map"), {"Compare", "Differences"}, {"Variables", "Variables"}}) {
        go_to_tab(tab);
        search("zebra");
        EXPECT_EQ(note(list), "No variable matches “zebra”.") << tab;
    }
    key(Qt::Key_R, Qt::ControlModifier);
    type("yak");
    EXPECT_EQ(note("Variables to tick"), "No variable matches “yak”.");
}

TEST_F(SeveralVariables, SlotsAreBlamedOnlyIfTheSearchFindsSome) {
    open(sample("feed-model"));
    go_to_tab("History");
    search("Adagrad");
    EXPECT_THAT(note("Drift map"), HasSubstr("Only slots and counters match “Adagrad”."));
    go_to_tab("Compare");
    EXPECT_THAT(note("Differences"), HasSubstr("Only slots match “Adagrad”."));
}

TEST_F(SeveralVariables, InEmbeddingsAreWholeTables) {
    open(sample("feed-model"));
    go_to_tab("Embeddings");
    click_row("Keyed tables", "author/embedding");
    click_with(Qt::ControlModifier, "Keyed tables", "topic/embedding");
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("author/embedding", "topic/embedding"));
    press("Leave out");
    EXPECT_THAT(dropped(), testing::IsSupersetOf({"author/embedding", "topic/embedding"}));
}

TEST_F(SeveralVariables, EachViewCanGiveItsListTheKeyboard) {
    const auto view_of = [this]<typename View>(const QString& list, std::type_identity<View>) {
        QWidget* widget = &find(list);
        while (dynamic_cast<View*>(widget) == nullptr) {
            widget = widget->parentWidget();
        }
        return dynamic_cast<View*>(widget);
    };
    go_to_tab("Compare");
    search("hea");
    view_of("Differences", std::type_identity<ui::CompareView>())->focus_list();
    EXPECT_EQ(window.focusWidget(), &find("Differences"));
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("head"));

    go_to_tab("History");
    search("nor");
    view_of("Drift map", std::type_identity<ui::HistoryView>())->focus_list();
    EXPECT_EQ(window.focusWidget(), &find("Drift map"));
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("norm"));

    search("");
    const Scratch graphed;
    write_tensorflow_run(graphed);
    graphed.write("graph.pbtxt", tf::variable("b", {1}) + tf::variable("w", {3}) + tf::variable("z", {}) +
                                     tf::saver("save", {"b", "w"}, true));
    open(graphed.root());
    go_to_tab("Graph");
    view_of("Variables of the graph", std::type_identity<ui::GraphView>())->focus_list();
    key(Qt::Key_A, Qt::ControlModifier);
    EXPECT_EQ(totals(), "3 variables selected, 3 values, 12 B, 1 not in this save");
    EXPECT_THAT(session.highlighted_variables(), ElementsAre("b", "w"));
    search("zebra");
    EXPECT_EQ(note("Variables of the graph"), "No variable matches “zebra”.");
}

TEST_F(SeveralVariables, NoChoiceOrFigureIsClippedInANarrowWindow) {
    open(sample("language-model"));
    window.setMinimumSize(1, 1);
    window.resize(1000, 700);
    for (const char* tab : {"Variables", "History", "Compare"}) {
        go_to_tab(tab);
        for (const ui::Segments* choices : window.findChildren<ui::Segments*>()) {
            EXPECT_TRUE(!choices->isVisible() || choices->width() >= choices->sizeHint().width()) << tab;
        }
    }
    for (const QLabel* figure : find("Relative change").parentWidget()->findChildren<QLabel*>()) {
        EXPECT_TRUE(!figure->isVisible() || figure->width() >= figure->sizeHint().width())
            << figure->text().toStdString();
    }
}

TEST_F(SeveralVariables, MayBeThousandsInManyOpenScopes) {
    Model many;
    many.reserve(2000);
    for (int index = 0; index < 2000; ++index) {
        many.push_back(ones(fmt::format("experts.{}.w{}", index / 4, index % 4), {1}));
    }
    open(write(1, many, "many"));
    click_row("Variables", "experts");
    find<QTreeView>("Variables").expandAll();
    key(Qt::Key_A, Qt::ControlModifier);
    press("Flat");
    EXPECT_THAT(totals(), HasSubstr("2,000 variables selected"));
    EXPECT_THAT(session.highlighted_variables(), SizeIs(2000));
}

}  // namespace
}  // namespace ckptscope::test
