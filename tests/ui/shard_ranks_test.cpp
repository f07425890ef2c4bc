#include <gmock/gmock.h>

#include "tests/support/mindspore.h"
#include "tests/support/partitioned_table.h"
#include "tests/ui/window_fixture.h"
#include "ui/shards/box_map.h"
#include "ui/shards/shard_map.h"
#include "ui/shards/shard_overview.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class ShardRanks : public WindowTest {
protected:
    void show(const std::string& path) {
        open(path);
        go_to_tab("Shards");
    }
    const Shard& shard(std::size_t number) const { return session.document()->layout.shards.at(number); }
    ui::ShardMap& map() { return find<ui::ShardMap>("Shard map"); }
    ui::ShardOverview& overview() { return find<ui::ShardOverview>("Overview of the files"); }
    std::string tooltip_of(const Extent& extent) {
        return map().describe(map().rect_of(extent).center().toPoint()).toStdString();
    }
    std::string fact(const QString& name) {
        return find<ui::FactList>("Storage of the variable").value(name).toStdString();
    }
    void expect_to_be_at(std::size_t rank) {
        EXPECT_THAT(label("Selected file"), HasSubstr(fmt::format("zero_pp_rank_{}_", rank)));
        EXPECT_TRUE(QRectF(map().rect()).contains(map().rect_of(shard(rank).placements.at(0).extent)));
    }
};

TEST_F(ShardRanks, LostRanksAreNamedMarkedAndVisited) {
    const PartitionedTable save(300);
    for (const std::uint64_t rank : {130U, 131U, 280U}) {
        save.folder.remove(PartitionedTable::file_of(rank));
    }
    save.folder.truncate(PartitionedTable::file_of(7), 200);
    show(save.path());
    EXPECT_EQ(
        label("State of the files"),
        "Missing: data ranks 130–131, 280 (optimizer states). Unreadable: data rank 7 (optimizer states).");
    const QPointF mark = overview().rect_of(280).center();
    EXPECT_EQ(overview().grab().toImage().pixel(mark.toPoint()), ui::theme().warning.rgb());
    expect_to_be_at(7);
    press("Show next");
    expect_to_be_at(130);
    click(overview(), mark + QPointF(3, 0));
    expect_to_be_at(280);
    press("Show next");
    expect_to_be_at(7);
}

TEST_F(ShardRanks, ARankIsFoundByItsNumberAndByKeys) {
    const PartitionedTable save(40);
    show(save.path());
    EXPECT_EQ(label("State of the files"), "41 files of 40 data ranks");
    fill("Go to a rank or file", "31");
    expect_to_be_at(31);
    EXPECT_THAT(rows("Pieces", 2), ElementsAre("table | elements 186 – 191"));
    fill("Go to a rank or file", "Model states");
    EXPECT_THAT(label("Selected file"), EndsWith("model_states.pt"));
    map().setFocus();
    key(Qt::Key_Home);
    expect_to_be_at(0);
}

TEST_F(ShardRanks, TheVariableShowsWhichRankHeldWhatIsLost) {
    const PartitionedTable save(4);
    save.folder.remove(PartitionedTable::file_of(1));
    show(save.path());
    EXPECT_EQ(fact("Rows"), "1 – 2");
    EXPECT_EQ(fact("Share of the variable"), "30.0%");
    EXPECT_EQ(fact("Held by"), "data rank 1 (optimizer states)");
    auto& boxes = find<ui::BoxMap>("Pieces of the variable");
    const auto element = [&boxes](std::uint64_t position) {
        return boxes.rects_of(Box::whole({4, 5}), position, 1)[0].center().toPoint();
    };
    EXPECT_THAT(
        boxes.describe(element(11)).toStdString(),
        AllOf(StartsWith("table from [1, 1] to [2, 1]"), HasSubstr("data rank 1"), EndsWith("Missing")));
    click(boxes, element(12));
    expect_to_be_at(2);
}

TEST_F(ShardRanks, VerifyingBlamesOnlyTheCorruptRanks) {
    const PartitionedTable save(20);
    save.corrupt(4);
    save.corrupt(15);
    show(save.path());
    press("Verify");
    EXPECT_EQ(label("State of the files"), "Damaged: data ranks 4, 15 (optimizer states).");
    expect_to_be_at(4);
    EXPECT_THAT(tooltip_of(shard(4).placements.at(0).extent), EndsWith("Damaged"));
    EXPECT_THAT(tooltip_of(shard(3).placements.at(0).extent), EndsWith("Verified"));
}

TEST_F(ShardRanks, PaddingAndCopiesAreToldFromValues) {
    const PartitionedTable save(3);
    show(save.path());
    EXPECT_EQ(find("Kinds of stored bytes").accessibleDescription(),
              "values; working copies, 60 B; padding, 12 B");
    EXPECT_THAT(tooltip_of(shard(2).padding.at(0)), StartsWith("Padding\n12 B"));
    EXPECT_THAT(tooltip_of(shard(3).placements.at(0).extent), HasSubstr("A working copy"));
    EXPECT_EQ(fact("Working copy"), "float32, in mp_rank_00_model_states.pt");

    const Scratch run;
    ms::write_ranks(run, 1);
    show(run.root());
    const auto replica = std::ranges::find(shard(1).placements, Placement::Kind::Replica, &Placement::kind);
    ASSERT_NE(replica, shard(1).placements.end());
    EXPECT_THAT(tooltip_of(replica->extent), HasSubstr("A replica"));
}

}  // namespace
}  // namespace ckptscope::test
