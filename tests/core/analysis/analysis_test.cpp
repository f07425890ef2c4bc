#include <gmock/gmock.h>

#include "core/analysis/integrity/verify.h"
#include "core/model/checkpoint/lost_regions.h"
#include "core/model/checkpoint/shard_layout.h"
#include "core/model/run/loss_curve.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

ScalarSeries series_of(const std::vector<double>& values) {
    ScalarSeries series;
    for (const double value : values) {
        series.points.push_back({static_cast<double>(series.points.size()), value});
    }
    return series;
}

class TwoShards : public testing::Test {
protected:
    TwoShards() {
        Bundle bundle(2);
        bundle.add("bias", {2}, packed<float>({1, std::numeric_limits<float>::quiet_NaN()}));
        bundle.add("table", {10, 2}, packed(counting(20)), 1);
        prefix = bundle.write(folder, "m");
    }

    Scratch folder;
    std::string prefix;
    JobContext job;
};

TEST_F(TwoShards, LayoutKeepsTheSizeThatAFileShouldHave) {
    folder.truncate("m.data-00001-of-00002", 30);
    const ShardLayout layout = ShardLayout::of(open(prefix));
    EXPECT_EQ(layout.shards.at(1).bytes, 80);
    EXPECT_EQ(layout.shards.at(1).missing_bytes(), 50);
    EXPECT_EQ(layout.imbalance(), 80.0 / 44);
}

TEST_F(TwoShards, ALossIsNarrowedToItsRows) {
    folder.truncate("m.data-00001-of-00002", 30);
    EXPECT_THAT(losses_of(open(prefix), 0, {}), IsEmpty());
    EXPECT_THAT(losses_of(open(prefix), 1, {}), ElementsAre(Field(&Loss::box, Box{{3, 0}, {7, 2}})));
    EXPECT_THAT(losses_of(open(prefix), 0, {{PieceId(), {}}}), ElementsAre(Field(&Loss::is_exact, false)));
}

TEST_F(TwoShards, VerifyTakesNaNForAValueAndBlamesTheChangedPiece) {
    EXPECT_TRUE(verify(open(prefix), job).ok());
    folder.flip_byte("m.data-00001-of-00002", 79);
    const Checkpoint checkpoint = open(prefix);
    EXPECT_THAT(checkpoint.findings, IsEmpty());
    const Verification result = verify(checkpoint, job);
    EXPECT_THAT(result.corrupt, ElementsAre(testing::Key(PieceId{1, 0})));
    EXPECT_EQ(verdict(checkpoint, result), "Damaged. 1 variable is hit, and 1 is not.");
}

TEST_F(TwoShards, CancellingIsNotTakenForDamage) {
    std::stop_source stop;
    stop.request_stop();
    JobContext cancelled(stop.get_token());
    EXPECT_THAT(error_of([&] { verify(open(prefix), cancelled); }), HasSubstr("cancelled"));
}

TEST(Verify, JoinsTheChunksOfALargePiece) {
    constexpr std::size_t kCount = 5'000'000;
    Bundle bundle;
    bundle.add("table", {kCount}, packed(counting<std::int32_t>(kCount)));
    const Scratch folder;
    const std::string prefix = bundle.write(folder, "m");
    EXPECT_EQ(messages(verified(open(prefix))), "");
    folder.flip_byte("m.data-00000-of-00001", 9'000'000);
    EXPECT_THAT(messages(verified(open(prefix))), HasSubstr("table"));
}

TEST(Course, FindsTheTrainingLoss) {
    const std::vector<ScalarSeries> logged = {
        {"accuracy"}, {"loss_scale"}, {"eval/loss"}, {"train/total_loss"}};
    EXPECT_EQ(find_loss(logged), &logged[3]);
    EXPECT_EQ(find_loss({{"accuracy"}}), nullptr);
}

TEST(Course, OnlyALossThatStaysBadHasDiverged) {
    EXPECT_FALSE(find_divergence(series_of({1, kNaN, 1})));
    EXPECT_EQ(find_divergence(series_of({1, kNaN, 1, HUGE_VAL, kNaN})).value().position, 3);
}

TEST(Course, SmoothingNeverLooksAheadAndGetsOverNaN) {
    std::vector<double> values(400, 1);
    values[200] = 6;
    values[300] = kNaN;
    const ScalarSeries smooth = smoothed(series_of(values));
    EXPECT_EQ(smooth.points[199].value, 1);
    EXPECT_EQ(smooth.points[200].value, 2);
    EXPECT_EQ(smooth.points[301].value, 1);
}

TEST(Course, SavesWithoutAStepAreSpreadBetweenTheOthers) {
    EXPECT_THAT(save_positions({.saves = {{}, {.position = 10}, {}, {.position = 30}, {}}}),
                ElementsAre(0, 10, 20, 30, 40));
    EXPECT_THAT(save_positions({.saves = {{}, {}}}), ElementsAre(0, 1));
}

TEST(Course, AFallBackIsAlwaysSound) {
    ckptscope::Run run{
        .saves = {
            {.position = 1, .state = SaveState::Missing}, {.position = 2}, {.position = 3}, {.position = 4}}};
    run.saves[2].damage = Finding();
    EXPECT_EQ(last_sound_before(run, 4), &run.saves[1]);
    EXPECT_EQ(last_sound_before(run, 2), nullptr);
    EXPECT_EQ(nearest_sound(run, run.saves[3]), &run.saves[1]);
    EXPECT_EQ(nearest_sound(run, run.saves.front()), &run.saves[1]);
}

}  // namespace
}  // namespace ckptscope::test
