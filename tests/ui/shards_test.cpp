#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/builders.h"
#include "tests/ui/window_fixture.h"
#include "ui/shards/box_map.h"
#include "ui/shards/shard_map.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class Shards : public WindowTest {
protected:
    void show(const std::string& path) {
        open(path);
        go_to_tab("Shards");
    }
    ui::ShardMap& map() { return find<ui::ShardMap>("Shard map"); }
    const Piece& piece(const std::string& name, std::size_t number = 0) const {
        return session.document()->checkpoint.piece(
            {session.document()->checkpoint.index_of(name).value(), number});
    }
    QRectF rect_of(const std::string& name, std::size_t number = 0) {
        return map().rect_of(piece(name, number).source->extents().front());
    }
    std::string fact(const QString& name) {
        return find<ui::FactList>("Storage of the variable").value(name).toStdString();
    }
};

TEST_F(Shards, PiecesAreDrawnToScaleInTheirScopesColour) {
    show(sample("click-model"));
    const QRectF query = rect_of("query/embedding");
    const QRectF tokens = rect_of("title_encoder/tokens");
    EXPECT_NEAR(query.width() / tokens.width(), (760.0 * 8) / (320 * 16), 0.02);
    const QImage picture = map().grab().toImage();
    const auto colour_in = [&picture](const QRectF& rect) {
        return picture.pixel((rect.bottomRight() - QPointF(5, 4)).toPoint());
    };
    EXPECT_EQ(colour_in(query), ui::theme().scope(1).rgb());
    EXPECT_EQ(colour_in(rect_of("query/embedding/Adagrad")), ui::theme().scope(1, true).rgb());
    EXPECT_THAT(map().describe(query.center().toPoint()).toStdString(),
                AllOf(StartsWith("query/embedding\n23.8 KiB at offset 0"), HasSubstr("data-00002-of-00004")));
}

TEST_F(Shards, TheSelectionIsSharedWithVariables) {
    show(sample("click-model"));
    click(map(), rect_of("query/embedding").center());
    EXPECT_EQ(selected(), "query/embedding");
    key(Qt::Key_Right);
    EXPECT_EQ(selected(), "query/embedding/Adagrad");
    click_row("Pieces", "user/embedding");
    EXPECT_EQ(fact("Files"), "4 of 4");
    press("Show in Variables");
    EXPECT_EQ(find<QTreeView>("Variables").currentIndex().data(), "embedding");
}

TEST_F(Shards, ABoxNamesItsShardAndLeadsToIt) {
    session.select_when_open("float32");
    show(fixture("v2_tiled/model"));
    auto& boxes = find<ui::BoxMap>("Pieces of the variable");
    const QPointF last_rows = boxes.rect_of({{66, 0}, {4, 8}}).center();
    EXPECT_THAT(boxes.describe(last_rows.toPoint()).toStdString(),
                AllOf(HasSubstr("[66:70, 0:8]"), HasSubstr("data-00001-of-00002")));
    click(boxes, last_rows);
    EXPECT_EQ(find<QTreeView>("Pieces").currentIndex().siblingAtColumn(1).data(), "[66:70, 0:8]");
    EXPECT_THAT(rows("Pieces"), Contains("only_in_1"));
}

TEST_F(Shards, ZoomingMagnifiesAndFitUndoesIt) {
    show(sample("click-model"));
    const double before = rect_of("title_encoder/tokens").width();
    press("Zoom in");
    EXPECT_NEAR(rect_of("title_encoder/tokens").width(), 2 * before, 2);
    press("Show all");
    EXPECT_EQ(rect_of("title_encoder/tokens").width(), before);
}

TEST_F(Shards, TheBannerLeadsToTheRowsThatAreLost) {
    const Scratch copy(sample("click-model"));
    open(copy / "model.ckpt-5000");
    const Extent last = piece("user/embedding", 3).source->extents().front();
    copy.truncate(last.file->name(), last.offset + (100UL * 8 * sizeof(float)));
    click_row("Variables", "query/embedding");
    key(Qt::Key_F5);
    press("Show the range");
    EXPECT_EQ(selected(), "user/embedding");
    EXPECT_EQ(fact("Rows"), "850 – 999");
    EXPECT_EQ(fact("Share of the variable"), "15.0%");
    EXPECT_EQ(fact("Adagrad rows"), "750 – 999");
    EXPECT_EQ(fact("Nearest whole save"), "4000");
    EXPECT_THAT(rows("Pieces", 5),
                Contains(AllOf(StartsWith("user/embedding | 750 – 999"), EndsWith("Last 4.7 KiB missing"))));
}

TEST_F(Shards, ManyFilesScrollToTheSelection) {
    constexpr std::size_t kFiles = 120;
    Bundle bundle(kFiles);
    for (std::size_t shard = 0; shard < kFiles; ++shard) {
        bundle.add(fmt::format("v{}", shard), {shard + 1}, packed(counting(shard + 1)), shard);
    }
    const Scratch folder;
    show(bundle.write(folder, "m"));
    EXPECT_TRUE(QRectF(map().rect()).contains(rect_of("v119")));
    click(map(), rect_of("v118").center());
    key(Qt::Key_Up);
    EXPECT_EQ(selected(), "v117");
}

}  // namespace
}  // namespace ckptscope::test
