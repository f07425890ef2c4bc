#include <QApplication>
#include <QComboBox>

#include "tests/support/graphs.h"
#include "tests/ui/change_fixture.h"
#include "ui/graph/graph_diagram.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kVariables = "Variables of the graph";

class GraphTab : public ChangeWindowTest {
protected:
    void write_graph(bool is_sharded) {
        run.write("graph.pbtxt", tf::variable("b", {1}, "/cpu:0") + tf::variable("w", {3}, "/cpu:1") +
                                     tf::variable("z/forgotten", {}) +
                                     tf::saver("save", {"b", "w"}, is_sharded));
    }

    std::string write_dump() {
        return out.write("dump.txt", ge::graph("g", ge::variable("w") + ge::op("s", "Save", {"w:0"}) +
                                                        ge::op("done", "NoOp", {"s:-1"})));
    }
};

TEST_F(GraphTab, TheBannerFlagsTheSaverAndLeadsToTheUnsavedVariables) {
    open(run.root());
    EXPECT_THAT(tabs(), Not(Contains("Graph")));
    write_graph(false);
    key(Qt::Key_F5);
    EXPECT_THAT(banners(), AllOf(HasSubstr("is not sharded, though its variables are on 2 devices"),
                                 HasSubstr("sharded=True")));
    press("Show the graph");
    EXPECT_EQ(label("What the graph saves"), "It saves 2 of its 3 variables. A restart loses 1.");
    EXPECT_THAT(rows(kVariables, 4),
                ElementsAre(AllOf(HasSubstr("z/forgotten"), HasSubstr("Lost: no Save op reaches it")),
                            HasSubstr("Saved"), HasSubstr("The graph has 3, and the checkpoint has 2")));
    EXPECT_THAT(rows("Findings of the graph"),
                Contains(HasSubstr("w/Adam: it is stored, but the graph does not save it")));
    auto& wiring = find<ui::GraphDiagram>("Save ops");
    EXPECT_THAT(wiring.describe(wiring.box_of(0).center()).toStdString(),
                HasSubstr("save/SaveV2, a SaveV2\n2 values"));
    EXPECT_FALSE(can_press("Apply the save pass…"));
}

TEST_F(GraphTab, SharesTheSelectionAndTheSearchAndStaysInFrontFromSaveToSave) {
    write_graph(true);
    open(run.root());
    EXPECT_THAT(banners(), HasSubstr("The graph never saves 1 variable"));
    go_to_tab("Graph");
    click_row(kVariables, "b");
    EXPECT_EQ(selected(), "b");
    click_row("Runs", "10");
    EXPECT_THAT(dynamic_cast<ui::FactList&>(find("Savers")).value("Checkpoint").toStdString(),
                HasSubstr("model-10"));
    fill("Search variables", "forg");
    EXPECT_THAT(rows(kVariables), ElementsAre("z/forgotten"));
}

TEST_F(GraphTab, AGraphThatDoesNotParseSaysWhyAndLeavesTheSaveAlone) {
    run.write("graph.pbtxt", "node {\n");
    open(run.root());
    EXPECT_EQ(banners(), "");
    go_to_tab("Graph");
    EXPECT_EQ(label("What the graph saves"), "The graph was not read.");
}

TEST_F(GraphTab, PreviewsTheSavePassAndWritesIt) {
    open(write_dump());
    EXPECT_THAT(tabs(), ElementsAre("Graph"));
    press("Apply the save pass…");
    EXPECT_THAT(
        rows("Before and after", 4),
        ElementsAre(HasSubstr("has _var_is_save"), HasSubstr("inputs: w:0 | removed"),
                    HasSubstr("inputs: s:-1 | inputs: w:-1"), HasSubstr("outputs: none | outputs: w:0")));
    fill("New graph", out / "dump.txt");
    EXPECT_FALSE(can_press("Write"));
    fill("New graph", out / "after.txt");
    press("Write");
    EXPECT_EQ(read_file(out / "after.txt"),
              ge::graph("g", ge::variable("w", true) + ge::op("done", "NoOp", {"w:-1"}), {"w:0"}));
    press("Open it");
    EXPECT_THAT(label("What the graph saves"), HasSubstr("has marked 1 of its 1 variable"));
    open(run.root());
    EXPECT_THAT(tabs(), AllOf(Contains("Variables"), Not(Contains("Graph"))));
}

TEST_F(GraphTab, AGraphIsNoSaveToCompareWithOrRestoreFrom) {
    open(write_dump());
    open(run.root());
    go_to_tab("Compare");
    click(find("Save A"), QPoint(10, 10));
    EXPECT_THAT(
        rows("Saves to choose from"),
        testing::ElementsAre(session.item()->title, "Step 10", "Step 20", "Step 30", "Another checkpoint…"));
    QApplication::activePopupWidget()->close();
}

TEST_F(GraphTab, TheSavePassGivesItsRoomToTheEditsAndCanChooseAFolder) {
    open(write_dump());
    press("Apply the save pass…");
    press("Show the files");
    EXPECT_GT(find("Before and after").height(), 2 * find("Files").height());
    EXPECT_GE(find<QTreeView>("Files").viewport()->height(), 26);
    press("Folder…");
    choose_file(run.root());
    EXPECT_EQ(find<QLineEdit>("New graph").text().toStdString(), run / "dump_after_save_pass.txt");
}

}  // namespace
}  // namespace ckptscope::test
