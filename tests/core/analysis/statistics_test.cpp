#include "core/analysis/values/statistics.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/analysis/values/picture.h"
#include "core/analysis/values/row_survey.h"
#include "core/model/checkpoint/selection.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

std::map<std::string, Outcome<Statistics>> measured(const Checkpoint& checkpoint, std::size_t bins = 0) {
    std::map<std::string, Outcome<Statistics>> all;
    JobContext job;
    measure(checkpoint, select_variables(checkpoint, {}, {}), bins, Cache(), job,
            [&](std::vector<VariableStatistics> batch) {
                for (auto& [index, outcome] : batch) {
                    all[checkpoint.variables[index].name] = std::move(outcome);
                }
            });
    return all;
}

TEST(Statistics, EveryDTypeGivesWhatItsValuesDo) {
    for (const char* path : {"v1_dtypes/model", "v2_dtypes/model", "v1_tiled/model", "v2_tiled/model"}) {
        const Checkpoint checkpoint = open(fixture(path));
        for (const auto& [name, outcome] : measured(checkpoint, 8)) {
            SCOPED_TRACE(name);
            const Statistics& figures = outcome.value;
            EXPECT_EQ(figures.count, variable(checkpoint, name).count());
            std::vector<double> values = is_numeric(variable(checkpoint, name).dtype)
                                             ? numbers(variable(checkpoint, name))
                                             : std::vector<double>();
            EXPECT_EQ(figures.not_finite(),
                      std::erase_if(values, [](double value) { return !std::isfinite(value); }));
            EXPECT_EQ(std::reduce(figures.histogram.counts.begin(), figures.histogram.counts.end()),
                      values.size());
            if (values.empty()) {
                EXPECT_TRUE(std::isnan(figures.mean));
                continue;
            }
            const double l2 =
                std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
            EXPECT_EQ(static_cast<double>(figures.min), std::ranges::min(values));
            EXPECT_EQ(static_cast<double>(figures.max), std::ranges::max(values));
            EXPECT_NEAR(figures.l2, l2, l2 * 1e-12);
            EXPECT_NEAR(figures.mean,
                        std::reduce(values.begin(), values.end()) / static_cast<double>(values.size()),
                        l2 * 1e-12);
        }
    }
}

TEST(Statistics, StayExactAtTheEdges) {
    constexpr std::size_t kCount = 4'500'000;  // Three segments.
    std::vector<double> narrow(kCount, 1e12);
    for (std::size_t index = 1; index < kCount; index += 2) {
        narrow[index] += 0.5;
    }
    Bundle bundle;
    bundle.add("narrow", {kCount}, packed(narrow)).set_dtype(2);
    bundle.add("huge", {2}, packed<float>({3e37F, -3e37F}));
    bundle.add("zero", {3}, packed<float>({0, -0.0F, 0}));
    bundle.add("broken", {3}, packed<float>({kNaN, HUGE_VALF, 2}));
    bundle.add("ids", {2}, packed<std::int64_t>({(1LL << 60) + 1, (1LL << 60) + 3})).set_dtype(9);
    const Scratch folder;
    auto all = measured(open(bundle.write(folder, "m")));
    EXPECT_EQ(all["narrow"].value.mean, 1e12 + 0.25);
    EXPECT_NEAR(all["narrow"].value.deviation, 0.25, 1e-9);
    EXPECT_EQ(all["huge"].value.deviation, 3e37F);
    EXPECT_EQ(all["ids"].value.max - all["ids"].value.min, 2);
    EXPECT_THAT(all["huge"].value.flags(DType::Float32), ElementsAre("huge"));
    EXPECT_THAT(all["zero"].value.flags(DType::Float32), ElementsAre("all_zero"));
    EXPECT_THAT(all["broken"].value.flags(DType::Float32), ElementsAre("nan", "inf"));
    EXPECT_THAT(all["ids"].value.flags(DType::Int64), IsEmpty());
}

TEST(Statistics, DamageCostsOnlyItsOwnVariable) {
    Bundle bundle(3);
    bundle.add("changed", {3'000'000}, std::string(12'000'000, '\0'));
    bundle.add("sound", {2}, packed<float>({1, 3}));
    bundle.add("cut", {2}, packed<float>({1, 3}), 1);
    bundle.add("vanishing", {2}, packed<float>({1, 3}), 2);
    const Scratch folder;
    const std::string prefix = bundle.write(folder, "m");
    folder.flip_byte("m.data-00000-of-00003", 9'000'000);
    folder.truncate("m.data-00001-of-00003", 4);
    const Checkpoint checkpoint = open(prefix);
    folder.remove("m.data-00002-of-00003");
    auto all = measured(checkpoint);
    EXPECT_EQ(all["sound"].value.mean, 2);
    EXPECT_THAT(all["changed"].failure.value().cause, HasSubstr("checksum"));
    EXPECT_THAT(all["cut"].failure.value().cause, HasSubstr("the file ends"));
    EXPECT_THAT(all["vanishing"].failure.value().cause, HasSubstr("removed"));
    EXPECT_TRUE(std::isnan(all["changed"].value.mean));
}

TEST(Histogram, BinsHoldTheirLowerEdgeAndTheLastItsUpperToo) {
    Histogram tenths = Histogram::between(0, 1, 10);
    tenths.add(std::vector<double>{0, 0.1, 0.3, 0.7, 1, 1.01, -0.01, kNaN});
    // As in NumPy, the edges are 3 * 0.1 and 7 * 0.1, just above those two values.
    EXPECT_THAT(tenths.counts, ElementsAre(1, 1, 1, 0, 0, 0, 1, 0, 0, 1));
    for (const auto& [low, high] : {std::pair(-1.7e308, 1.7e308), {1e37, 1e37}, {0.0, 5e-324}}) {
        Histogram extreme = Histogram::between(low, high, 4);
        extreme.add(std::vector{low, high});
        EXPECT_EQ(std::reduce(extreme.counts.begin(), extreme.counts.end()), 2);
    }
}

class Table : public testing::Test {
protected:
    static constexpr std::uint64_t kRows = 700'000;

    /// Rows of 7 values, so that they straddle runs and blocks.
    Table() {
        std::vector<float> values(kRows * 7, 1);
        Bundle bundle;
        bundle.add("a", {kRows, 7}, packed(values));
        values[(123'456 * 7) + 3] = -500;
        values[5] = 4;
        values[6] = 5;
        for (const std::size_t row : {299'592U, 299'593U, 699'999U}) {
            values[(row * 7) + 1] = kNaN;
        }
        bundle.add("b", {kRows, 7}, packed(values));
        checkpoint = open(bundle.write(folder, "m"));
    }

    Scratch folder;
    Checkpoint checkpoint;
    JobContext job;
};

TEST_F(Table, ASurveyRanksRowsAndFindsTheNaNs) {
    const RowSurvey survey = survey_rows(checkpoint.variables[1], checkpoint.variables.data(), 5, job);
    EXPECT_THAT(survey.moved,
                ElementsAre(Field(&RowSurvey::Moved::row, 123'456), Field(&RowSurvey::Moved::l2, 5)));
    EXPECT_EQ(survey.not_finite_rows, 3);
    EXPECT_EQ(survey.not_finite_text(), "299592–299593 and 699999");
    EXPECT_EQ(survey.not_finite_text(1), "299592–299593 and 1 more");
}

TEST_F(Table, APictureKeepsOneNaNAndOneOutlierThatASampleMisses) {
    PictureRequest request{Plane::of({kRows, 7}), {0, 0, kRows, 7}, 100, 100};
    const std::vector<Picture> pictures =
        draw_pictures(checkpoint.variables[1], checkpoint.variables.data(), request, job);
    const auto [row, column] = pictures[1].cell_holding(123'456, 3);
    EXPECT_EQ(pictures[0].at(row, column).extreme, 1);
    EXPECT_EQ(pictures[1].at(row, column).extreme, -500);
    EXPECT_DOUBLE_EQ(pictures[2].at(row, column).mean, -501.0 / 7000);
    EXPECT_EQ(std::ranges::count_if(pictures[1].cells, &Picture::Cell::has_not_finite), 2);

    request.wants_sample = true;
    const Picture sample = draw_pictures(checkpoint.variables[1], nullptr, request, job).at(0);
    EXPECT_TRUE(sample.is_sample);
    EXPECT_THAT(sample.cells, Each(Field(&Picture::Cell::extreme, 1)));
}

TEST(Picture, ADifferenceOfLargeIntegersIsExact) {
    Bundle bundle;
    bundle.add("a", {1}, packed<std::int64_t>({(1LL << 62) + 4})).set_dtype(9);
    bundle.add("b", {1}, packed<std::int64_t>({(1LL << 62) + 1})).set_dtype(9);
    const Scratch folder;
    const Checkpoint checkpoint = open(bundle.write(folder, "m"));
    JobContext job;
    EXPECT_EQ(draw_pictures(checkpoint.variables[1], checkpoint.variables.data(),
                            {Plane::of({1}), {0, 0, 1, 1}}, job)
                  .at(2)
                  .at(0, 0)
                  .mean,
              -3);
}

TEST(Picture, FollowsTheChosenAxesAndMarksOnlyWhatIsLost) {
    const Scratch copy(fixture("v2_tiled"));
    copy.remove("model.data-00001-of-00002");
    const Checkpoint checkpoint = open(copy / "model");
    JobContext job;
    const PictureRequest turned{{{70, 12}, 1, 0, {0, 0}}, {0, 0, 12, 70}, 99, 99};
    const Picture picture = draw_pictures(variable(checkpoint, "float32"), nullptr, turned, job).at(0);
    EXPECT_EQ(picture.at(9, 40).mean, (40 * 12) + 9);
    EXPECT_TRUE(picture.at(5, 40).has_lost);
    EXPECT_EQ(std::ranges::count_if(picture.cells, &Picture::Cell::has_lost), (63 * 5) + (4 * 8));
}

TEST(Picture, FlattensAVariableThatIsStoredInSlices) {
    const Shape shape = {4, 3, 2, 5};
    const Scratch folder;
    Bundle bundle;
    bundle.add("a", {2, 3, 2, 5}, packed(counting(60)));
    std::vector<float> rest = counting(120);
    rest.erase(rest.begin(), rest.begin() + 60);
    bundle.add("b", {2, 3, 2, 5}, packed(rest));
    const Checkpoint checkpoint = open(bundle.write(folder, "m"));
    Variable kernel = checkpoint.variables[0];
    kernel.shape = shape;
    kernel.pieces.push_back(checkpoint.variables[1].pieces[0]);
    kernel.pieces[1].box.start[0] = 2;
    JobContext job;
    for (const bool has_rows_last : {false, true}) {
        const PictureRequest request{.plane = Plane::flattened(shape, has_rows_last),
                                     .window = {.top = 1, .left = 3, .rows = 3, .columns = 20},
                                     .most_rows = 99,
                                     .most_columns = 99};
        const Picture picture = draw_pictures(kernel, nullptr, request, job).at(0);
        ASSERT_EQ(picture.cells.size(), 60);
        for (std::size_t cell = 0; cell < 60; ++cell) {
            const std::size_t row = 1 + (cell / 20);
            const std::size_t column = 3 + (cell % 20);
            EXPECT_EQ(picture.cells[cell].mean, has_rows_last ? (column * 5) + row : (row * 30) + column);
        }
    }
}

TEST(PooledStatistics, AreThoseOfAllTheValues) {
    const Scratch folder;
    Bundle bundle;
    bundle.add("a", {3}, packed<float>({1, 2, NAN}));
    bundle.add("b", {3}, packed<float>({0, 10, 12}));
    const Checkpoint checkpoint = open(bundle.write(folder, "model"));
    JobContext job;
    const Statistics all = pooled(pooled({}, statistics_of(checkpoint.variables[0], job)),
                                  statistics_of(checkpoint.variables[1], job));
    EXPECT_EQ(std::tuple(all.count, all.nan, all.zeros, all.min, all.max), std::tuple(6U, 1U, 1U, 0, 12));
    EXPECT_DOUBLE_EQ(all.mean, 5);
    EXPECT_DOUBLE_EQ(all.deviation, std::sqrt((249.0 / 5) - 25));
}

}  // namespace
}  // namespace ckptscope::test
