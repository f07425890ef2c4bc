#include <gmock/gmock.h>

#include "core/analysis/integrity/verify.h"
#include "core/model/checkpoint/lost_regions.h"
#include "core/model/checkpoint/shard_names.h"
#include "core/model/source/plain_source.h"
#include "tests/support/cli.h"
#include "tests/support/partitioned_table.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

auto is_loss_of(std::uint64_t first_row, std::uint64_t rows, std::uint64_t elements, bool is_exact = true) {
    return AllOf(Field(&Loss::box, Box{{first_row, 0}, {rows, 5}}), Field(&Loss::is_exact, is_exact),
                 testing::Property(&Loss::element_count, elements));
}

TEST(RankLosses, AreTheRowsThatTheMissingRanksTouch) {
    const PartitionedTable save(12);
    for (const std::uint64_t rank : {1U, 2U, 11U}) {
        save.folder.remove(PartitionedTable::file_of(rank));
    }
    // Elements 6 to 17, and 66 to 69.
    EXPECT_THAT(losses_of(open(save.path()), 0, {}), ElementsAre(is_loss_of(1, 3, 12), is_loss_of(13, 1, 4)));
}

TEST(RankLosses, AreNarrowedToEveryRankThatFailedItsChecksum) {
    const PartitionedTable save(12);
    save.corrupt(3);
    save.corrupt(8);
    const Checkpoint checkpoint = open(save.path());
    JobContext job;
    EXPECT_THAT(losses_of(checkpoint, 0, verify(checkpoint, job).corrupt),
                ElementsAre(is_loss_of(3, 2, 6, false), is_loss_of(9, 2, 6, false)));
}

/// Its extents add up to its elements, as those of a table whose rows take turns on two servers do.
class InterleavedSource final : public Source {
public:
    std::unique_ptr<ElementReader> open(ReadContext& /*context*/) const override { return nullptr; }
    std::vector<Extent> extents() const override {
        return {Extent::whole(memory_file("a", std::string(40, 0))),
                {.file = memory_file("b", ""), .length = 40}};
    }
};

TEST(RankLosses, AreNotGuessedWhereRowsAreInterleaved) {
    Checkpoint checkpoint;
    checkpoint.variables = {
        {.dtype = DType::Float32,
         .shape = {4, 5},
         .pieces = {{.box = Box::whole({4, 5}), .source = std::make_shared<InterleavedSource>()}}}};
    EXPECT_THAT(losses_of(checkpoint, 0, {}), ElementsAre(is_loss_of(0, 4, 20, false)));
}

TEST(RankShards, AreGroupedByKindAndStageAndComparedOnlyWithinAGroup) {
    Checkpoint checkpoint;
    const auto add = [&checkpoint](std::size_t bytes, const RankPosition& rank) {
        const FilePtr file =
            memory_file(fmt::format("save/f{}", checkpoint.shards.size()), std::string(bytes, 0));
        checkpoint.shards.push_back(file);
        checkpoint.ranks[file->path()] = rank;
        for (std::uint64_t offset = 0; rank.data && offset < 8; offset += 4) {
            checkpoint.variables.push_back({.dtype = DType::Float32,
                                            .pieces = {{.source = std::make_shared<PlainSource>(Extent{
                                                            .file = file, .offset = offset, .length = 4})}}});
        }
    };
    add(9000, {.contents = "schedule"});
    for (std::uint64_t data = 0; data < 2; ++data) {
        add(100, {.data = data, .tensor = 1, .pipeline = 0, .contents = "optimizer states"});
        add(300 + (data * 600), {.data = data, .tensor = 1, .pipeline = 1, .contents = "optimizer states"});
    }
    const ShardLayout layout = ShardLayout::of(checkpoint);
    EXPECT_THAT(layout.groups,
                ElementsAre(Field(&ShardGroup::imbalance, 1.0), Field(&ShardGroup::imbalance, 1.5),
                            Field(&ShardGroup::imbalance, std::nullopt)));
    EXPECT_EQ(shards_text(layout, std::vector<std::size_t>{2, 3, 4}),
              "data ranks 0–1 of tensor rank 1, pipeline stage 1 (optimizer states) and f0");
    EXPECT_EQ(rank_counts_text(layout.shards), "2 data ranks × 1 tensor rank × 2 pipeline stages");
}

TEST(RankShards, FilesOfSingleTensorsNeedNotBalanceEvenIfOneIsTied) {
    Checkpoint checkpoint;
    checkpoint.shards = {memory_file("save/a", std::string(400, 0)),
                         memory_file("save/b", std::string(4, 0))};
    for (const std::size_t shard : {0U, 0U, 1U}) {
        const auto source = std::make_shared<PlainSource>(Extent::whole(checkpoint.shards[shard]));
        checkpoint.variables.push_back({.pieces = {{.source = source}}});
    }
    EXPECT_THAT(ShardLayout::of(checkpoint).groups, ElementsAre(Field(&ShardGroup::imbalance, std::nullopt)));
}

TEST(RankShards, JsonHasRolesPaddingAndCopies) {
    const PartitionedTable save(3);
    save.folder.remove(PartitionedTable::file_of(1));
    const nlohmann::json shards = cli({"shards", save.path(), "--json"}).parsed()["shards"];
    ASSERT_EQ(shards.size(), 4);
    EXPECT_EQ(shards[1]["state"], "missing");
    EXPECT_EQ(shards[2]["data_rank"], 2);
    EXPECT_EQ(shards[2]["contents"], "optimizer states");
    EXPECT_EQ(shards[2]["padding_bytes"], 12);
    EXPECT_EQ(shards[2]["pieces"][0]["first_element"], 12);
    EXPECT_EQ(shards[2]["pieces"][0]["elements"], 3);
    EXPECT_EQ(shards[3]["working_copy_bytes"], 60);
    EXPECT_EQ(shards[3]["pieces"][0]["kind"], "working_copy");
}

TEST(RankShards, TextSumsUpManyRanksAndNamesTheLostOnes) {
    const PartitionedTable save(70);
    for (const std::uint64_t rank : {9U, 40U, 41U, 42U}) {
        save.folder.remove(PartitionedTable::file_of(rank));
    }
    save.folder.truncate(PartitionedTable::file_of(17), 200);
    EXPECT_THAT(
        cli({"shards", save.path()}).out,
        AllOf(HasSubstr("70 data ranks"), HasSubstr("Missing: data ranks 9, 40–42 (optimizer states)."),
              HasSubstr("Unreadable: data rank 17 (optimizer states)."), Not(HasSubstr("zero_pp_rank_50_"))));
}

}  // namespace
}  // namespace ckptscope::test
