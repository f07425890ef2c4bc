#include <gmock/gmock.h>

#include <QHeaderView>

#include "tests/support/builders.h"
#include "tests/ui/window_fixture.h"
#include "ui/plots/colours.h"
#include "ui/plots/heat_map.h"
#include "ui/plots/histogram_plot.h"
#include "ui/session/scan_results.h"

namespace ckptscope::test {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class Pictures : public WindowTest {
protected:
    /// A table of zeros that takes no room on disk, with one value set.
    void open_table(std::uint64_t rows, std::uint64_t position, float value) {
        const std::string path = folder.write(
            "pass-00000/table", packed<std::uint32_t>({0, 4}) + packed<std::uint64_t>({rows * 8}));
        folder.truncate("pass-00000/table", 16 + (rows * 8 * 4));
        QFile file(path.c_str());
        ASSERT_TRUE(file.open(QIODevice::ReadWrite) && file.seek(static_cast<qint64>(16 + (position * 4))));
        file.write(QByteArray::fromStdString(packed<float>({value})));
        file.close();
        folder.write("pass-00000/done", "");
        folder.write("model.protostr", "parameters { name: 'table' size: " + std::to_string(rows * 8) +
                                           " dims: " + std::to_string(rows) + " dims: 8 }");
        session.open(folder.root());
    }
    ui::HeatMap& map() { return find<ui::HeatMap>("Heat map"); }
    QRgb colour_at(double row, double column) {
        return map().grab().toImage().pixel(map().point_of(row, column).toPoint());
    }

    Scratch folder;
};

TEST_F(Pictures, OneNaNInAMillionRowsShowsAndCanBeZoomedTo) {
    open_table(1'100'000, (777'777 * 8) + 2, std::numeric_limits<float>::quiet_NaN());
    bool has_shown_a_sample = false;
    const auto watch = QObject::connect(&session.jobs(), &ui::Jobs::changed, [&] {
        has_shown_a_sample = has_shown_a_sample || (window.page().isVisible() && !map().pictures().empty() &&
                                                    map().pictures().front().is_sample);
    });
    settle();
    QObject::disconnect(watch);
    EXPECT_TRUE(has_shown_a_sample);
    EXPECT_FALSE(map().pictures().front().is_sample);
    EXPECT_EQ(colour_at(777'777, 2.5), ui::theme().not_finite.rgb());
    EXPECT_EQ(colour_at(777'777, 4.5), ui::diverging(0));
    EXPECT_THAT(banners(), HasSubstr("This save holds NaN or Inf, in table."));
    EXPECT_EQ(label("Remark"), "In 1 row: 777777");
    press("Zoom to them");
    EXPECT_EQ(map().describe(map().point_of(777'777.5, 2.5).toPoint()).toStdString(),
              "row 777777, column 2\nNaN or Inf");
}

TEST_F(Pictures, ANaNInAnotherPlaneIsNamedAndGoneTo) {
    std::vector<float> kernel(std::size_t{3} * 4 * 5, 1);
    kernel[(2 * 20) + (1 * 5) + 3] = HUGE_VALF;
    Bundle bundle;
    bundle.add("experts", {3, 4, 5}, packed(kernel));
    open(bundle.write(folder, "m"));
    EXPECT_EQ(label("Remark"), "The first is at [2, 1, 3]");
    press("Zoom to them");
    EXPECT_EQ(colour_at(1.5, 3.5), ui::theme().not_finite.rgb());
}

TEST_F(Pictures, ASmallSpreadFarFromZeroStillHasColours) {
    Bundle bundle;
    bundle.add("w", {2}, packed<double>({1e9, 1e9 + 0.5})).set_dtype(2);
    open(bundle.write(folder, "m"));
    EXPECT_EQ(colour_at(0.5, 0.5), ui::diverging(-1));
    EXPECT_EQ(colour_at(1.5, 0.5), ui::diverging(1));
}

TEST_F(Pictures, ZoomingALongTableKeepsItsColumnsUntilItsRowsShow) {
    open_table(64'000, 0, -3);
    settle();
    press("Extreme");
    EXPECT_EQ(colour_at(100, 0.5), ui::diverging(-1));
    map().setFocus();
    type("+++");
    EXPECT_NEAR(static_cast<double>(map().pictures().front().window.rows), 8000, 2);
    EXPECT_EQ(map().pictures().front().window.columns, 8);
    type(QString(20, '+'));
    EXPECT_LE(map().pictures().front().cells.size(), 4);
}

TEST_F(Pictures, TheHistogramCountsAnewWhenZoomedAndExportsAsPng) {
    session.select_when_open("float32");
    open(fixture("v2_tiled"));
    EXPECT_EQ(label("Mean"), "419.5");
    press("Histogram");
    auto& plot = find<ui::HistogramPlot>("Histogram");
    EXPECT_THAT(plot.describe(plot.rect().center()).toStdString(), EndsWith("\n13 values"));
    press("Zoom in");
    EXPECT_THAT(plot.describe(plot.rect().center()).toStdString(),
                AnyOf(EndsWith("\n6 values"), EndsWith("\n7 values")));
    right_click(plot);
    pick("Export as PNG…");
    choose_file(folder / "plot.png");
    const QImage exported(QString::fromStdString(folder / "plot.png"));
    EXPECT_EQ(exported.width(), plot.width());
    EXPECT_GT(exported.height(), plot.height());
}

TEST_F(Pictures, RowsGetTheirFiguresAndCanBeNarrowedToTheFlagged) {
    Bundle bundle;
    bundle.add("calm", {2}, packed<float>({1, 3}));
    bundle.add("huge", {2}, packed<float>({1, 1e38F}));
    bundle.add("wrong", {2}, packed<float>({1, 3})).set_crc32c(1);
    open(bundle.write(folder, "m"));
    EXPECT_THAT(rows("Variables", 8),
                ElementsAre(EndsWith("| 1 | 0"), HasSubstr("| huge |"), HasSubstr("| unreadable |")));
    find("Show").setFocus();
    key(Qt::Key_End);
    EXPECT_THAT(rows("Variables"), ElementsAre("huge", "wrong"));
}

TEST_F(Pictures, ReadingThatWasCancelledSaysSoAndGoesOnWhenAsked) {
    const auto stop = QObject::connect(&session.jobs(), &ui::Jobs::changed, [this] {
        if (session.document()) {
            session.jobs().cancel_all();
        }
    });
    open_table(2'000'000, 0, 1);
    settle();
    QObject::disconnect(stop);
    EXPECT_THAT(banners(), HasSubstr("Not all values have been read"));
    press("Go on reading");
    EXPECT_EQ(banners(), "");
    EXPECT_EQ(label("Max"), "1");
}

}  // namespace
}  // namespace ckptscope::test
