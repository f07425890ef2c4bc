#include <gmock/gmock.h>

#include "tests/support/builders.h"
#include "tests/ui/window_fixture.h"
#include "ui/history/drift_map.h"
#include "ui/plots/heat_map.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class Compare : public WindowTest {
protected:
    std::string side(const QString& name) { return find<ui::SaveChooser>(name).current().name; }

    Scratch folder;
};

TEST_F(Compare, TheBannerLeadsFromTheFirstNaNToItsRows) {
    open(sample("click-model"));
    EXPECT_THAT(banners(), AllOf(StartsWith("NaN or Inf first appears in model.ckpt-9000, in user/embedding"),
                                 HasSubstr("last good save is model.ckpt-8000")));
    press("Show the rows");
    EXPECT_EQ(label("Open save"), "model.ckpt-9000");
    EXPECT_THAT(label("Remark"), StartsWith("In 12 rows: "));
    press("Compare the two");
    EXPECT_EQ(side("Save A"), "model.ckpt-8000");
    EXPECT_THAT(rows("Differences", 3), Contains("user/embedding | 1,000 × 8 | New NaN"));
    press("Heat map");
    EXPECT_THAT(rows("Rows that moved most", 3).front(), EndsWith("NaN, Inf"));
    press("Same 3");
    EXPECT_THAT(rows("Differences"), Each(StartsWith("title_encoder/")));
}

TEST_F(Compare, ACellOfTheDriftMapComparesThatPair) {
    open(sample("click-model"));
    go_to_tab("History");
    EXPECT_THAT(label("Caption"), HasSubstr("3 frozen"));
    auto& map = find<ui::DriftMap>("Drift map");
    right_click(map);
    pick("Export table as CSV…");
    choose_file(folder / "drift.csv");
    EXPECT_THAT(read_file(folder / "drift.csv"), HasSubstr("\nuser/embedding,false,model.ckpt-9000,,0."));
    const QPoint cell = map.point_of("item/embedding", "model.ckpt-3000");
    const QString change = map.describe(cell).section("Changed by ", 1).section(',', 0, 0);
    click(map, cell);
    press("Compare");
    EXPECT_EQ(side("Save A"), "model.ckpt-2000");
    EXPECT_EQ(side("Save B"), "model.ckpt-3000");
    EXPECT_EQ(find<QTreeView>("Differences").currentIndex().siblingAtColumn(3).data(), change);
    click_row("Runs", "6,000");
    EXPECT_EQ(side("Save A"), "model.ckpt-5000");
}

TEST_F(Compare, ACellLeadsToItsVariableEvenIfThatIsTheSameOrGone) {
    for (const char* name : {"pass-00000", "pass-00001"}) {
        write_pass(folder, name);
        folder.write(std::string(name) + "/z", parameter_file(std::vector<float>(9, name[9])));
    }
    folder.write("pass-00000/x_gone", parameter_file(counting(2)));
    open(folder.root());
    for (const char* name : {"w", "x_gone"}) {
        go_to_tab("History");
        auto& map = find<ui::DriftMap>("Drift map");
        click(map, map.point_of(name, "pass-00001"));
        key(Qt::Key_Return);
        EXPECT_EQ(find<QTreeView>("Differences").currentIndex().data(), name);
    }
    go_to_tab("History");
    auto& map = find<ui::DriftMap>("Drift map");
    click(map, {40, map.point_of("w", "pass-00001").y() + 0.0});
    key(Qt::Key_Down);
    key(Qt::Key_Down);
    EXPECT_EQ(selected(), "z");
}

TEST_F(Compare, TwoRunsPairUpWithOneClickAndWithinATolerance) {
    Bundle a;
    a.add("old/w", {3, 1}, packed<float>({1, 2, 3}));
    Bundle b;
    b.add("new/w", {3, 1}, packed<double>({1, 2.5, 3})).set_dtype(2);
    open(a.write(folder, "first/m"));
    go_to_tab("Compare");
    EXPECT_THAT(find("Differences").accessibleDescription().toStdString(), HasSubstr("only one save"));
    open(b.write(folder, "second/m"));
    EXPECT_THAT(rows("Differences", 3), ElementsAre(EndsWith("Added"), EndsWith("Removed")));
    press("Apply renames");
    EXPECT_THAT(rows("Differences", 4), ElementsAre("new/w | 3 × 1 | Changed | 13.4%"));
    press("Heat map");
    EXPECT_THAT(rows("Rows that moved most", 3), ElementsAre("1 |  | 0.5"));

    right_click(*find<QTreeView>("Differences").viewport());
    pick("Export table as JSON…");
    choose_file(folder / "table.json");
    EXPECT_THAT(read_file(folder / "table.json"),
                AllOf(HasSubstr(R"("Variable":"new/w")"), HasSubstr(R"("Largest change":0.5,)")));

    find("Absolute tolerance").setFocus();
    type("0.5");
    key(Qt::Key_Return);
    EXPECT_EQ(find("Differences").accessibleDescription(), "The two hold the same values.");
    open(fixture("saver_run"));
    EXPECT_THROW(find("Renames"), std::runtime_error);
}

TEST_F(Compare, AGivenShapeIsUsedHereAndRememberedForTheRun) {
    write_pass(folder, "pass-00000");
    write_pass(folder, "pass-00001");
    folder.write("pass-00001/w", parameter_file<float>({0, 1, 2, 3, 4, 9}));
    open(folder.root());
    find("Shape for viewing").setFocus();
    type("2x3");
    go_to_tab("Compare");
    press("Heat map");
    EXPECT_THAT(rows("Rows that moved most", 3), ElementsAre("1 |  | 4"));
    auto& maps = find<ui::HeatMap>("Heat maps of the pair");
    EXPECT_EQ(maps.describe(maps.point_of(1.5, 2.5, 2).toPoint()), "row 1, column 2\n4");

    ui::Session later;
    const ui::MainWindow next(later, preferences_in(settings));
    EXPECT_EQ((later.given_shapes()[{folder.root(), "w"}]), "2x3");
}

}  // namespace
}  // namespace ckptscope::test
