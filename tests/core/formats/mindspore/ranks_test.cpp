#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "core/formats/mindspore/strategy.h"
#include "core/model/checkpoint/summary.h"
#include "tests/support/cli.h"
#include "tests/support/mindspore.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using mindspore::Layout;
using ms::floats;
using ms::layout;
using ms::strategy;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::uint64_t> indices(const Layout& dealing, std::size_t axis) {
    std::vector<std::uint64_t> all(dealing.rank_count());
    std::ranges::generate(all, [&, rank = 0U]() mutable { return dealing.place_of(rank++).index[axis]; });
    return all;
}

TEST(MindSporeLayout, CountsDeviceAxesFromTheRightAndInterleavesTheOptimizersParts) {
    EXPECT_THAT(indices({.devices = {2, 2}, .cuts = {{-1}, {0}}}, 1), ElementsAre(0, 1, 0, 1));
    EXPECT_THAT(indices({.devices = {2, 2}, .cuts = {{0}, {1}}}, 1), ElementsAre(0, 0, 1, 1));
    EXPECT_THAT(indices({.devices = {4, 2}, .cuts = {{0}, {-1}}, .optimizer_parts = -1}, 0),
                ElementsAre(0, 4, 1, 5, 2, 6, 3, 7));
    EXPECT_THAT(indices({.devices = {4, 2}, .cuts = {{0}, {-1}}, .optimizer_parts = 2}, 0),
                ElementsAre(0, 2, 1, 3, 0, 2, 1, 3));
    EXPECT_THAT(indices({.devices = {2, 2, 2}, .cuts = {{0, 2}}}, 0), ElementsAre(0, 2, 0, 2, 1, 3, 1, 3));
}

class MindSporeRanks : public testing::Test {
protected:
    void write(int rank, const std::string& bytes) const {
        run.write(fmt::format("rank_{0}/checkpoint_{0}.ckpt", rank), bytes);
    }
    Checkpoint opened() const { return open(run.root()); }

    Scratch run;
};

TEST_F(MindSporeRanks, JoinsPiecesAndKeepsReplicas) {
    ms::write_ranks(run, 5);
    ms::write_ranks(run, 10);
    const Checkpoint checkpoint = opened();
    EXPECT_EQ(checkpoint.name, "net-1_10.ckpt");
    EXPECT_EQ(messages(verified(checkpoint)), "");
    EXPECT_THAT(numbers(variable(checkpoint, "w")), ElementsAre(10, 1, 2, 3));
    EXPECT_EQ(variable(checkpoint, "b").pieces.at(0).replicas.size(), 1);
    EXPECT_EQ(variable(open(run / "rank_1/net_rank_1-1_10.ckpt"), "w").shape, Shape({2, 1}));

    run.remove("rank_1/net_rank_1-1_10.ckpt");
    EXPECT_THAT(states(list_run(run.root())),
                ElementsAre("net-1_5.ckpt complete", "net-1_10.ckpt incomplete"));
    EXPECT_EQ(opened().name, "net-1_5.ckpt");
}

TEST_F(MindSporeRanks, AMissingOrCutRankHitsOnlyWhatHasNoReplica) {
    ms::write_ranks(run, 5);
    run.truncate("rank_0/net_rank_0-1_5.ckpt", 20);
    for (int round = 0; round < 2; ++round) {
        const Checkpoint checkpoint = opened();
        EXPECT_THAT(messages(checkpoint.findings), HasSubstr("rank_0"));
        EXPECT_THAT(damaged_variables(checkpoint, checkpoint.findings),
                    ElementsAre(checkpoint.index_of("w")));
        EXPECT_THAT(numbers(variable(checkpoint, "b")), ElementsAre(5, 7));
        EXPECT_THAT(numbers(variable(checkpoint, "w"), ":,1"), ElementsAre(1, 3));
        std::filesystem::remove_all(run / "rank_0");
    }
}

TEST_F(MindSporeRanks, StagesComeFromAMergedFileOrFromEachStagesOwn) {
    for (int rank = 0; rank < 4; ++rank) {
        const auto value = static_cast<float>(rank);
        write(rank, floats(rank < 2 ? "early" : "late", {1}, {value}) +
                        floats("tied", {1}, {static_cast<float>(rank % 2)}));
    }
    const auto check = [this] {
        EXPECT_EQ(messages(verified(opened())), "");
        EXPECT_THAT(numbers(variable(opened(), "late")), ElementsAre(2, 3));
        EXPECT_THAT(numbers(variable(opened(), "tied")), ElementsAre(0, 1));
    };
    const auto cut = [](const std::string& name) { return layout(name, {2}, {{0}}); };
    run.write("merged.ckpt", strategy(cut("0-early") + cut("0-tied") + cut("1-late") + cut("1-tied")));
    check();
    run.remove("merged.ckpt");
    run.write("strategy/a.ckpt", strategy(cut("early") + cut("tied"), 0));
    EXPECT_THAT(opened().facts, testing::Contains(testing::Field(&Fact::value, HasSubstr("in stage 1"))));
    run.write("strategy/b.ckpt", strategy(cut("late") + cut("tied"), 1));
    check();
}

TEST_F(MindSporeRanks, GivesNoValuesWhereTheStrategyMayNotBeTheSaves) {
    write(0, floats("w", {2}, {1, 2}));
    write(1, floats("w", {2}, {3, 4}));
    const auto failure = [this] { return error_of([this] { numbers(variable(opened(), "w")); }); };
    EXPECT_THAT(failure(), testing::AllOf(HasSubstr("no strategy file"), HasSubstr("different values of w")));
    run.write("s.ckpt", strategy(layout("w", {2}, {{-1}})));
    EXPECT_THAT(failure(), HasSubstr("says that they are replicas"));
    run.write("a.ckpt", strategy(layout("w", {2}, {{0}})));
    EXPECT_TRUE(has_errors(opened().findings)) << "two strategies fit the number of ranks";
    run.remove("a.ckpt");
    run.remove("s.ckpt");

    write(1, floats("w", {2}, {1, 2}));
    EXPECT_EQ(messages(opened().findings), "") << "data parallelism needs no strategy";
    run.write("s.ckpt", strategy(layout("w", {2}, {{0}})));
    EXPECT_THAT(failure(), HasSubstr("seem to hold whole tensors"));

    run.remove("s.ckpt");
    run.write(
        "s.json",
        R"({"parallel_layout_item": {"w": {"dev_matrix": [2], "tensor_map": [0], "tensor_shape": [2]}}})");
    EXPECT_THAT(numbers(variable(opened(), "w")), ElementsAre(1, 2));
}

TEST_F(MindSporeRanks, WithoutAStrategyMomentsMustAgreeAndBatchStatisticsNeedNot) {
    const std::string same = floats("w", {2}, {1, 2});
    write(0, same + floats("bn.moving_mean", {2}, {1, 2}));
    write(1, same + floats("bn.moving_mean", {2}, {3, 4}));
    EXPECT_EQ(messages(opened().findings), "");
    write(0, same + floats("adam_m.w", {2}, {1, 2}));
    write(1, same + floats("adam_m.w", {2}, {3, 4}));
    EXPECT_THAT(messages(opened().findings), HasSubstr("different values of adam_m.w"));
}

TEST_F(MindSporeRanks, VerifyComparesReplicasInFull) {
    std::vector<float> values = counting(1000);
    write(0, floats("w", {1000}, values));
    values[200] = -1;
    write(1, floats("w", {1000}, values));
    run.write("s.ckpt", strategy(layout("w", {2}, {{-1}})));
    EXPECT_EQ(messages(opened().findings), "");
    EXPECT_THAT(messages(verified(opened())), HasSubstr("replicas of w disagree"));
    EXPECT_FALSE(has_errors(verified(opened())));

    const Scratch out;
    EXPECT_THAT(cli({"save", run.root(), "--out", out / "merged.ckpt"}).err, HasSubstr("different values"));
    EXPECT_TRUE(std::filesystem::is_empty(out.root()));
    EXPECT_EQ(cli({"save", run.root(), "--out", out / "merged.ckpt", "--force"}).status, 0);
}

TEST_F(MindSporeRanks, NeverGuessesAtALayout) {
    write(0, floats("w", {2}, {1, 2}));
    write(1, floats("w", {2}, {3, 4}));
    for (const auto& [rest, cause] :
         {std::pair(R"("tensor_map": [0], "field": 2)", "not supported"),
          {R"("tensor_map": [0], "param_split_shape": [1, 3])", "not supported"},
          {R"("tensor_map": [5])", "makes no sense"},
          {R"("tensor_map": [0, -1])", "does not fit the strategy"},
          {R"("tensor_map": [0], "tensor_shape": [6])", "does not fit the strategy"}}) {
        run.write("s.json",
                  fmt::format(R"({{"parallel_layout_item": {{"w": {{"dev_matrix": [2], {}}}}}}})", rest));
        EXPECT_THAT(error_of([&] { numbers(variable(opened(), "w")); }), HasSubstr(cause)) << rest;
    }
    run.write("s.json", R"({"parallel_layout_item": {"w": )");
    EXPECT_THAT(messages(opened().findings), HasSubstr("s.json: this strategy file is not used"));
    for (const char* count : {"2.5", "1e30", "18446744073709551615", "\"2\""}) {
        run.write("s.json",
                  fmt::format(R"({{"parallel_layout_item": {{"w": {{"dev_matrix": [{}]}}}}}})", count));
        EXPECT_THAT(messages(opened().findings), HasSubstr("`dev_matrix` should hold only whole numbers"));
    }
}

}  // namespace
}  // namespace ckptscope::test
