#include <gmock/gmock.h>

#include <QClipboard>
#include <QHeaderView>
#include <QSpinBox>

#include <cmath>

#include "tests/support/builders.h"
#include "tests/support/torch_files.h"
#include "tests/ui/window_fixture.h"
#include "ui/variables/value_grid.h"
#include "ui/widgets/fact_list.h"
#include "ui/widgets/figure_row.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Variables : public WindowTest {
protected:
    void open_values(const std::string& path) {
        open(path);
        press("Values");
    }
    ui::ValueGrid& grid() { return find<ui::ValueGrid>("Values"); }
    std::string cell(std::uint64_t row, std::uint64_t column) {
        const ui::GridCells::Value* value = grid().value_at({row, column});
        return value != nullptr ? value->text.toStdString() : "not read";
    }
    void search(const QString& text) {
        key(Qt::Key_F, Qt::ControlModifier);
        type(text);
    }
    static std::string clipboard() { return QApplication::clipboard()->text().toStdString(); }
};

TEST_F(Variables, SlotsFoldUnderTheirVariableAndTheFlatListSorts) {
    open(fixture("saver_run"));
    EXPECT_THAT(rows("Variables", 4),
                ElementsAre("user/table | float32 | 10 × 4 | 160 B", "head/bias | float32 | 4 | 16 B",
                            "global_step | int64 | scalar | 8 B"));
    click_row("Variables", "user/table");
    key(Qt::Key_Right);
    key(Qt::Key_Down);
    EXPECT_EQ(selected(), "user/table/Adagrad");
    press("Flat");
    click(*find<QTreeView>("Variables").header()->viewport(), {40, 10});
    EXPECT_THAT(rows("Variables"), ElementsAre("global_step", "head/bias", "head/bias/Adagrad", "user/table",
                                               "user/table/Adagrad"));
}

TEST_F(Variables, SearchNarrowsTheListAndSaysWhenNothingIsLeft) {
    open(sample("click-model"));
    go_to_tab("Shards");
    search("ENCODER*bias");
    EXPECT_THAT(rows("Variables"), ElementsAre("title_encoder/projection/bias"));
    key(Qt::Key_Return);
    EXPECT_EQ(selected(), "title_encoder/projection/bias");
    search("zebra");
    EXPECT_EQ(find("Variables").accessibleDescription(), "No variable matches “zebra”.");
    key(Qt::Key_Escape);
    EXPECT_THAT(rows("Variables"), Contains("user"));
}

TEST_F(Variables, TheGridReadsAcrossPiecesAndCopiesExactValues) {
    session.select_when_open("int64");
    open_values(fixture("v2_tiled/model"));
    click(*grid().viewport(), grid().rect_of({2, 0}).center());
    find("Go to row and column").setFocus();
    key(Qt::Key_A, Qt::ControlModifier);
    type("-2,011");
    key(Qt::Key_Return);
    EXPECT_EQ(grid().current(), (ui::ValueGrid::Position{68, 11}));
    key(Qt::Key_End, Qt::ControlModifier);
    EXPECT_EQ(cell(69, 11), "838999999995");
    key(Qt::Key_Up, Qt::ShiftModifier);
    key(Qt::Key_Left, Qt::ShiftModifier);
    key(Qt::Key_C, Qt::ControlModifier);
    press("Export");
    pick("Selected values as CSV…");
    choose_file(settings / "part.csv");
    EXPECT_EQ(read_file(settings / "part.csv"), "825999999995,826999999995\n837999999995,838999999995\n");
    EXPECT_EQ(clipboard(), "825999999995\t826999999995\n837999999995\t838999999995");
}

TEST_F(Variables, TheCellBoxTakesRowsAsTheyAreShown) {
    const Scratch folder;
    open_values(
        folder.write("m.safetensors", pt::safetensors({{"w", {5000, 20}, std::vector<float>(100'000, 1)}})));
    using Position = ui::ValueGrid::Position;
    for (const auto& [text, position] : {std::pair("4242", Position{4242, 0}),
                                         {"10–12", {10, 0}},
                                         {"11-13", {11, 0}},
                                         {"17, 4242, 4900", {17, 0}},
                                         {"4242, 7", {4242, 7}},
                                         {"4,243", {4243, 0}},
                                         {"4,12", {4, 12}}}) {
        find("Go to row and column").setFocus();
        find<QLineEdit>("Go to row and column").setText(text);
        key(Qt::Key_Return);
        EXPECT_EQ(grid().current(), position) << text;
    }
    grid().go_to({.row = 4242});
    settle();
    EXPECT_THAT(grid().describe(grid().rect_of({.row = 4242}).center()).toStdString(),
                testing::StartsWith("row 4242, column 0"));
}

TEST_F(Variables, TheGridJumpsPastTwoBillionRows) {
    constexpr std::int64_t kRows = 3'000'000'000;
    Bundle bundle;
    tensorflow::wire::BundleEntry& entry = bundle.add("ids", {kRows}, "");
    entry.set_dtype(4);
    entry.set_size(kRows);
    const Scratch folder;
    bundle.write(folder, "m");
    folder.truncate("m.data-00000-of-00001", kRows);  // A hole, which takes no room.
    // Spares the test the reading of it all.
    QObject::connect(&session, &ui::Session::selection_changed, &session.jobs(), &ui::Jobs::cancel_all);
    open(fixture("v2_tiled/model"));
    press("Values");
    open(folder / "m");
    find("Go to row and column").setFocus();
    key(Qt::Key_A, Qt::ControlModifier);
    type("2,999,999,998");
    key(Qt::Key_Return);
    EXPECT_EQ(grid().current().row, kRows - 2);
    EXPECT_EQ(cell(kRows - 1, 0), "0");
}

TEST_F(Variables, ALostPieceCostsOnlyItsCells) {
    const Scratch copy(fixture("saver_run"));
    copy.remove("model.ckpt-20.data-00001-of-00002");
    open_values(copy / "model.ckpt-20");
    EXPECT_THAT(cell(4, 0), HasSubstr("0."));
    EXPECT_EQ(cell(5, 0), "lost");
    press("Info");
    EXPECT_THAT(find<ui::FactList>("Info").value("Damage").toStdString(), HasSubstr("data-00001-of-00002"));
}

TEST_F(Variables, AHigherRankIsViewedAPlaneAtATime) {
    session.select_when_open("层/名 字:0");
    open_values(fixture("v2_dtypes/model"));
    EXPECT_EQ(cell(2, 3), "11.0000");
    find("Index on axis 0").setFocus();
    key(Qt::Key_Up);
    EXPECT_EQ(cell(2, 3), "23.0000");
}

TEST_F(Variables, AParameterWithoutAShapeTakesOneFromTheUser) {
    const Scratch folder;
    write_pass(folder, "pass-00000");
    write_pass(folder, "pass-00001");
    open_values(folder.root());
    EXPECT_EQ(cell(5, 0), "5.0000");
    find("Shape for viewing").setFocus();
    type("2x3");
    click_row("Runs", "0");
    EXPECT_EQ(cell(1, 2), "5.0000");

    press("Export");
    pick("As CSV…");
    choose_file(settings / "w.csv");
    EXPECT_EQ(read_file(settings / "w.csv"), "0,1,2\n3,4,5\n");
    press("Export");
    pick("As NumPy .npy…");
    choose_file(settings / "w.npy");
    EXPECT_THAT(read_file(settings / "w.npy"),
                testing::AllOf(HasSubstr("(2, 3)"), testing::EndsWith(packed(counting(6)))));
}

TEST_F(Variables, AScopeHasTotalsOverItsWeightsAlone) {
    Bundle bundle;
    bundle.add("net/a", {2}, packed<float>({1, 3}));
    bundle.add("net/a/Adagrad", {2}, packed<float>({100, NAN}));
    bundle.add("net/b", {2}, packed<float>({5, 7}));
    bundle.add("other", {4}, packed(counting(4)));
    const Scratch folder;
    open(bundle.write(folder, "m"));
    EXPECT_THAT(rows("Variables", 8), Contains("net |  | 4 params | 24 B |  |  | 2.236 | 1"));
    click_row("Variables", "net");
    EXPECT_EQ(label("Parameters"), "4");
    EXPECT_EQ(label("Share of all"), "50.0%");
    EXPECT_EQ(label("Optimizer state"), "8 B");
    EXPECT_EQ(label("Mean"), "4");
    EXPECT_EQ(label("Max"), "7");
    EXPECT_EQ(label("Remark"), "Its slots or buffers hold 1 NaN or Inf.");
    click_row("Parts of the scope", "b");
    key(Qt::Key_Return);
    EXPECT_EQ(selected(), "net/b");
    EXPECT_EQ(label("Mean"), "6");
}

TEST_F(Variables, StatisticsLoseDigitsAndThenFiguresButAreNeverElided) {
    ui::FigureRow* row = ui::statistics_row();
    const std::unique_ptr<QWidget> owner(ui::stack({row}, nullptr));
    row->set_figures(ui::statistics_figures({.zeros = 123'456'789,
                                             .min = -0.0001234848,
                                             .max = 1.234e-12,
                                             .mean = -1.234e-15,
                                             .deviation = 0.001234,
                                             .l2 = 1234.5}));
    owner->show();
    const auto shown_at = [&](int width) {
        owner->resize(width, 60);
        settle();
        std::vector<std::string> texts;
        for (const QLabel* figure : row->findChildren<QLabel*>()) {
            if (figure->isVisible() && !figure->accessibleName().isEmpty()) {
                EXPECT_GE(figure->width(), figure->sizeHint().width());
                EXPECT_TRUE(row->rect().contains(figure->geometry()));
                texts.push_back(figure->text().toStdString());
            }
        }
        return texts;
    };
    EXPECT_THAT(shown_at(900), testing::AllOf(testing::SizeIs(7), Contains("−0.0001235")));
    EXPECT_THAT(shown_at(300), testing::AllOf(testing::SizeIs(testing::Lt(7)), Contains("−0.00012")));
}

TEST_F(Variables, NamesStayTextInTooltipsAndExports) {
    Bundle bundle;
    bundle.add("=<img src=x>\xff", {2}, packed(counting(2)));
    const Scratch folder;
    open(bundle.write(folder, "m"));
    auto& table = find<QTreeView>("Variables");
    EXPECT_THAT(table.model()->index(0, 0).data(Qt::ToolTipRole).toString().toStdString(),
                HasSubstr(R"(=&lt;img src=x&gt;\xff)"));
    right_click(*table.viewport());
    pick("Export table as CSV…");
    choose_file(settings / "variables.csv");
    EXPECT_EQ(read_file(settings / "variables.csv"),
              "Name,Type,Shape,Size,Values,Std,\"NaN, Inf\"\n'=<img src=x>\\xff,float32,[2],8,,0.5,0\n");
}

}  // namespace
}  // namespace ckptscope::test
