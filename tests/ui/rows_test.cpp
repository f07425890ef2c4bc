#include <fmt/format.h>

#include <cmath>

#include "tests/support/builders.h"
#include "tests/support/store.h"
#include "tests/support/torch_files.h"
#include "tests/ui/window_fixture.h"
#include "ui/plots/heat_map.h"
#include "ui/plots/spectrum_plot.h"
#include "ui/variables/value_grid.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// A run with a table of 40 words. Each row has norm 1, and row 9 points the same way as row 7.
class RowsOfATable : public WindowTest {
protected:
    static constexpr std::size_t kWords = 40;
    static constexpr std::size_t kWidth = 8;

    static std::vector<float> table(float row_7_norm) {
        std::vector<float> values(kWords * kWidth);
        for (std::size_t row = 0; row < kWords; ++row) {
            const std::size_t like = row == 9 ? 7 : row;
            const float norm = row == 7 ? row_7_norm : 1;
            const std::size_t other = (like + 1 + (like / kWidth)) % kWidth;
            values[(row * kWidth) + (like % kWidth)] = 0.6F * norm;
            values[(row * kWidth) + other] = -0.8F * norm;
        }
        return values;
    }

    void write_save(int step, std::vector<float> values) const {
        folder.write(
            fmt::format("checkpoint-{}/model.safetensors", step),
            pt::safetensors({{.name = "embed.weight", .shape = {kWords, kWidth}, .values = std::move(values)},
                             {.name = "norm.bias", .shape = {2}, .values = {1, 2}}}));
    }

    static std::string words() {
        const std::map<std::size_t, std::string> special = {{7, "Ġcat"}, {9, "<b>dog</b>"}};
        std::string text;
        for (std::size_t row = 0; row < kWords; ++row) {
            text += (special.contains(row) ? special.at(row) : fmt::format("w{}", row)) + "\n";
        }
        return text;
    }

    void open_run(bool has_words = true) {
        write_save(1, table(1));
        write_save(2, table(21));
        if (has_words) {
            folder.write("checkpoint-2/vocab.txt", words());
        }
        open(folder.root());
    }

    void enter(const QString& field, const std::string& text) {
        fill(field, text);
        key(Qt::Key_Return);
    }
    std::string note(const QString& name) { return find(name).accessibleDescription().toStdString(); }
    ui::HeatMap& map() { return find<ui::HeatMap>("Heat map"); }
    ui::ValueGrid& grid() { return find<ui::ValueGrid>("Values"); }

    Scratch folder;
};

TEST_F(RowsOfATable, AnOutlierLeadsToItsNeighboursAndItsHistory) {
    open_run();
    press("Rows");
    EXPECT_EQ(rows("Outliers", 4).at(0), "Row 7 “␣cat” | 21 |  | 21×");
    click_row("Outliers", "Row 7");
    EXPECT_EQ(label("Chosen row"), "Row 7 “␣cat”");
    EXPECT_EQ(rows("Nearest rows", 3).at(0), "<b>dog</b> |  | 1.0000");
    EXPECT_THAT(rows("The row over the run", 5),
                ElementsAre("checkpoint-1 | 1 |  |  | 1.0000", "checkpoint-2 | 21 | 20 |  | 1.0000"));
    click_row("Runs", "1");
    EXPECT_THAT(label("Chosen row"), StartsWith("Row 7"));
    press("Values");
    EXPECT_EQ(grid().current().row, 7);
}

TEST_F(RowsOfATable, ARowIsTypedOrPicked) {
    open_run();
    click(map(), map().point_of(12.5, 1.5));
    press("Rows");
    EXPECT_EQ(label("Chosen row"), "Row 12 “w12”");
    press("Values");
    click(*grid().viewport(), grid().rect_of({.row = 3}).center());
    press("Rows");
    EXPECT_EQ(label("Chosen row"), "Row 3 “w3”");
    enter("Row", "cat");
    EXPECT_EQ(label("Chosen row"), "Row 7 “␣cat”");
    enter("Row", "w39");
    press("Values");
    EXPECT_TRUE(grid().viewport()->rect().contains(grid().rect_of({.row = 39})));
    press("Rows");
    enter("Row", "40");
    EXPECT_EQ(note("Nearest rows"), "The rows are 0 to 39.");
    enter("Row", "yak");
    EXPECT_EQ(note("Nearest rows"), "The vocabulary has no “yak”.");
    EXPECT_THAT(rows("The row over the run"), IsEmpty());
    click_row("Variables", "norm.bias");
    EXPECT_THAT(label("Why there are no rows"), HasSubstr("not a matrix"));
}

TEST_F(RowsOfATable, NothingIsReadForAHiddenPage) {
    QStringList titles;
    const auto watch = QObject::connect(&session.jobs(), &ui::Jobs::changed, [&] {
        titles << (session.jobs().newest() != nullptr ? session.jobs().newest()->title.text : "");
    });
    open_run();
    click(map(), map().point_of(12.5, 1.5));
    EXPECT_FALSE(titles.contains("Finding the nearest rows"));
    press("Rows");
    EXPECT_TRUE(titles.contains("Finding the nearest rows"));
    EXPECT_FALSE(titles.contains("Computing singular values"));
    press("All");
    EXPECT_TRUE(titles.contains("Computing singular values"));
    QObject::disconnect(watch);
}

TEST_F(RowsOfATable, ZeroRowsAndNaNRowsAreListedWithTheirWords) {
    std::vector<float> values = table(1);
    values[7 * kWidth] = NAN;
    std::fill_n(values.begin() + (20 * kWidth), kWidth, 0);
    write_save(1, values);
    folder.write("checkpoint-1/vocab.txt", words());
    open(folder.root());
    EXPECT_EQ(label("Remark"), "In 1 row: 7 “␣cat”");
    press("Rows");
    EXPECT_THAT(rows("Outliers", 4), ElementsAre(AllOf(StartsWith("Row 7 “␣cat”"), EndsWith("NaN, Inf")),
                                                 AllOf(StartsWith("Row 20 “w20”"), EndsWith("all zero"))));
    EXPECT_THAT(label("Special rows"), AllOf(HasSubstr("1 row has NaN"), HasSubstr("1 row is all zero")));
}

TEST_F(RowsOfATable, AFarOutlierIsFlaggedWithoutABanner) {
    write_save(1, table(21));
    open(folder.root());
    EXPECT_EQ(banners(), "");
    find("Show").setFocus();
    key(Qt::Key_End);
    EXPECT_THAT(rows("Variables", 6),
                ElementsAre(AllOf(StartsWith("embed.weight"), HasSubstr("| row 7 |"), EndsWith("21×"))));
    EXPECT_EQ(label("Remark"), "The norm of row 7 is 21× the median");
    press("Zoom to it");
    press("Rows");
    EXPECT_EQ(label("Chosen row"), "Row 7");
}

TEST_F(RowsOfATable, AnAttachedVocabularyLabelsTooltipsAndIsSearched) {
    open_run(false);
    press("Rows");
    press("Attach a vocabulary…");
    choose_file(settings.write("words.txt", words()));
    window.activateWindow();
    ASSERT_TRUE(QTest::qWaitForWindowActive(&window));
    press("Heat map");
    EXPECT_THAT(map().describe(map().point_of(9.5, 0.5).toPoint()).toStdString(),
                StartsWith("row 9 “<b>dog</b>”, column 0\n"));
    press("Values");
    enter("Go to row and column", "w30");
    EXPECT_EQ(grid().current().row, 30);
    EXPECT_THAT(grid().describe(grid().rect_of({.row = 30}).center()).toStdString(),
                StartsWith("row 30 “w30”, column 0\n"));
    fill("Search variables", "cat");
    EXPECT_THAT(rows("Variables"), ElementsAre("embed.weight"));
    EXPECT_EQ(grid().current().row, 7);
    fill("Search variables", "yak");
    EXPECT_EQ(note("Variables"), "No variable matches “yak”.");
}

TEST_F(RowsOfATable, InAnObjectStoreOutliersAndSingularValuesWaitToBeAskedFor) {
    // A small file would be downloaded whole with its header.
    folder.write("model.safetensors",
                 pt::safetensors({{.name = "embed.weight", .shape = {kWords, kWidth}, .values = table(21)},
                                  {.name = "large.weight",
                                   .shape = {512, 512},
                                   .values = std::vector<float>(std::size_t{512} * 512, 1)}}));
    Store store;
    store.upload(folder.root(), "run");
    session.select_when_open("embed.weight");
    open("s3://b/run/model.safetensors");
    press("Statistics (1.0 MiB)");
    EXPECT_EQ(label("Max"), "12.6");
    EXPECT_THROW(find("Remark"), std::runtime_error);
    find("Show").setFocus();
    key(Qt::Key_End);
    EXPECT_THAT(label("Remark"), HasSubstr("row 7"));
    EXPECT_THAT(rows("Variables"), ElementsAre("embed.weight"));

    press("Rows");
    const auto& plot = dynamic_cast<ui::SpectrumPlot&>(find("Singular values"));
    EXPECT_THAT(note("Singular values"), HasSubstr("downloads"));
    press("Compute");
    EXPECT_EQ(plot.rank_text(), "1");
}

TEST_F(RowsOfATable, AConvolutionIsItsOutputChannelsByTheRest) {
    Bundle bundle;
    bundle.add("conv/kernel", {3, 3, 2, 4}, packed(counting(72)));
    open(bundle.write(settings, "m"));
    EXPECT_EQ(map().describe(map().point_of(3.5, 7.5).toPoint()).toStdString(),
              "row 3, column 7\nindex [1, 0, 1, 3]\n31");

    open(
        folder.write("model.safetensors",
                     pt::safetensors({{.name = "c.weight", .shape = {4, 2, 3, 3}, .values = counting(72)}})));
    EXPECT_EQ(map().describe(map().point_of(3.5, 10.5).toPoint()).toStdString(),
              "row 3, column 10\nindex [3, 1, 0, 1]\n64");
    press("Values");
    enter("Go to row and column", "2, 17");
    EXPECT_EQ(grid().value_at(grid().current())->exact, "53");
    find("Axis of columns").setFocus();
    key(Qt::Key_Up);
    EXPECT_EQ(grid().value_at({.row = 1, .column = 2})->exact, "20");
    find("Index on axis 1").setFocus();
    key(Qt::Key_Up);
    EXPECT_EQ(grid().value_at({.row = 1, .column = 2})->exact, "29");
}

}  // namespace
}  // namespace ckptscope::test
