#include "core/analysis/scan/kernels/kernels.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <numeric>
#include <random>

#include "core/analysis/values/histogram.h"
#include "core/model/tensor/small_floats.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"
#include "tests/support/torch_files.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

class InstructionSet : public testing::TestWithParam<std::int64_t> {
protected:
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

/// Runs of every awkward length, around a centre, with every odd value among some of them.
template <typename T>
std::vector<std::vector<T>> runs_of(std::uint32_t seed) {
    std::vector<std::pair<double, double>> scales = {{0, 1},     {1e6, 0.5}, {0, 1e37},
                                                     {0, 1e-40}, {3, 0},     {0, 0}};
    if constexpr (std::is_same_v<T, double>) {
        scales.insert(scales.end(), {{1e12, 1e-3}, {0, 1e300}, {0, 1e-300}});
    }
    std::mt19937 random(seed);
    std::normal_distribution<double> noise;
    const std::array<double, 5> odd = {kNaN, HUGE_VAL, -HUGE_VAL, 0.0, -0.0};
    std::vector<std::vector<T>> runs;
    for (const auto& [centre, spread] : scales) {
        for (const std::size_t length : {0U, 1U, 7U, 16U, 67U, 1000U, 1024U}) {
            for (const unsigned odd_in_ten : {0U, 2U, 10U}) {
                for (T& value : runs.emplace_back(length)) {
                    value = static_cast<T>(random() % 10 < odd_in_ten ? odd.at(random() % odd.size())
                                                                      : centre + (spread * noise(random)));
                }
            }
        }
    }
    return runs;
}

void expect_close(long double found, long double wanted, long double scale) {
    EXPECT_TRUE(std::abs(found - wanted) <= 1e-11L * scale) << found << " is not " << wanted;
}

template <typename T>
void expect_moments_match() {
    for (const std::vector<T>& run : runs_of<T>(1)) {
        std::vector<long double> finite;
        std::ranges::copy_if(run, std::back_inserter(finite), [](T value) { return std::isfinite(value); });
        const Moments found = kernels::moments_of(std::span(run));
        ASSERT_EQ(found.finite, finite.size());
        EXPECT_EQ(found.nan, std::ranges::count_if(run, [](T value) { return std::isnan(value); }));
        EXPECT_EQ(found.inf, std::ranges::count_if(run, [](T value) { return std::isinf(value); }));
        EXPECT_EQ(found.zeros, std::ranges::count(run, T{0}));
        if (finite.empty()) {
            continue;
        }
        long double sum = 0;
        long double size = 0;
        for (const long double value : finite) {
            sum += value;
            size += std::abs(value);
        }
        long double spread = 0;
        for (const long double value : finite) {
            spread += std::pow(value - (sum / static_cast<long double>(finite.size())), 2);
        }
        EXPECT_EQ(found.min, std::ranges::min(finite));
        EXPECT_EQ(found.max, std::ranges::max(finite));
        expect_close(found.sum(), sum, size);
        expect_close(found.spread, spread, 1e5L * spread);
    }
}

template <typename T>
void expect_changes_match(const Tolerance& tolerance) {
    const std::vector<std::vector<T>> others = runs_of<T>(2);
    for (std::size_t number = 0; const std::vector<T>& a : runs_of<T>(1)) {
        std::vector<T> b = others[number++];
        ChangeSums wanted;
        for (std::size_t index = 0; index < a.size(); ++index) {
            b[index] = index % 3 == 0 ? a[index] : b[index];
            wanted.add(a[index], b[index], tolerance);
        }
        const ChangeSums found = kernels::changes_of(std::span(a), std::span<const T>(b), tolerance);
        for (const auto count : {&ChangeSums::changed, &ChangeSums::compared, &ChangeSums::not_finite_a,
                                 &ChangeSums::not_finite_b}) {
            EXPECT_EQ(found.*count, wanted.*count) << "run " << number;
        }
        for (const auto sum :
             {&ChangeSums::largest_change, &ChangeSums::change_squared, &ChangeSums::a_squared,
              &ChangeSums::b_squared, &ChangeSums::largest_b, &ChangeSums::all_b_squared}) {
            expect_close(found.*sum, wanted.*sum, wanted.*sum);
        }
        expect_close(found.product, wanted.product, wanted.a_squared + wanted.b_squared);
    }
}

TEST_P(InstructionSet, MomentsMatchAPlainLoop) {
    expect_moments_match<float>();
    expect_moments_match<double>();
}

TEST_P(InstructionSet, ChangesMatchAPlainLoop) {
    for (const Tolerance& tolerance : {Tolerance(), Tolerance{0.3, 0.2}}) {
        expect_changes_match<float>(tolerance);
        expect_changes_match<double>(tolerance);
    }
}

TEST_P(InstructionSet, EveryHalfWidensAsInAPlainLoop) {
    std::vector<std::uint16_t> bits(65'536 + 3);
    std::iota(bits.begin(), bits.end(), 0);
    std::vector<float> found(bits.size());
    const auto agrees_with = [&](float (*widen)(std::uint16_t)) {
        return std::ranges::equal(found, bits, [widen](float value, std::uint16_t half) {
            return std::bit_cast<std::uint32_t>(value) == std::bit_cast<std::uint32_t>(widen(half));
        });
    };
    kernels::widen_bfloat16s(bits, found);
    EXPECT_TRUE(agrees_with(widen_bfloat16));
    kernels::widen_float16s(bits, found);
    EXPECT_TRUE(agrees_with(widen_float16));
}

std::vector<std::uint16_t> bfloat16s_of(const std::vector<float>& values) {
    std::vector<std::uint16_t> bits(values.size());
    std::ranges::transform(values, bits.begin(), [](float value) {
        return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16U);
    });
    return bits;
}

std::vector<float> floats_of(const std::vector<std::uint16_t>& bits) {
    std::vector<float> values(bits.size());
    std::ranges::transform(bits, values.begin(), widen_bfloat16);
    return values;
}

TEST_P(InstructionSet, Bfloat16sGiveWhatTheirFloatsGive) {
    const std::vector<std::vector<float>> others = runs_of<float>(2);
    int answered = 0;
    for (std::size_t number = 0; const std::vector<float>& run : runs_of<float>(1)) {
        const std::vector<std::uint16_t> a = bfloat16s_of(run);
        std::vector<std::uint16_t> b = bfloat16s_of(others[number++]);
        std::copy_n(a.begin(), a.size() / 3, b.begin());
        if (const std::optional<Moments> found = kernels::plain_moments_of_bfloat16s(a);
            found && !a.empty()) {
            const Moments wanted = kernels::moments_of(floats_of(a));
            EXPECT_EQ(std::tie(found->finite, found->zeros, found->min, found->max),
                      std::tie(wanted.finite, wanted.zeros, wanted.min, wanted.max));
            expect_close(found->sum(), wanted.sum(), std::max(-wanted.min, wanted.max) * wanted.finite);
            expect_close(found->spread, wanted.spread, wanted.spread);
            ++answered;
        }
        if (const std::optional<ChangeSums> found = kernels::plain_changes_of_bfloat16s(a, b, {})) {
            const ChangeSums wanted = kernels::changes_of(floats_of(a), floats_of(b), {});
            EXPECT_EQ(std::tie(found->changed, found->compared), std::tie(wanted.changed, wanted.compared));
            for (const auto sum : {&ChangeSums::largest_change, &ChangeSums::change_squared,
                                   &ChangeSums::a_squared, &ChangeSums::b_squared, &ChangeSums::largest_b}) {
                expect_close((*found).*sum, wanted.*sum, wanted.*sum);
            }
            expect_close(found->product, wanted.product, wanted.a_squared + wanted.b_squared);
            ++answered;
        }
    }
    EXPECT_GE(answered, GetParam() == HWY_SCALAR ? 0 : 4);
}

TEST_P(InstructionSet, RowDistancesMatchAPlainLoop) {
    constexpr std::size_t kRows = 19;
    for (const std::size_t width : {1U, 3U, 8U, 16U, 64U, 67U}) {
        const std::vector<float> a = counting(kRows * width);
        const std::vector<float> b(a.rbegin(), a.rend());
        std::vector<double> wanted(kRows);
        for (std::size_t index = 0; index < a.size(); ++index) {
            wanted[index / width] += std::pow(double{a[index]} - b[index], 2);
        }
        std::vector<double> found(kRows);
        kernels::squared_distances(a, b, found);
        EXPECT_EQ(found, wanted) << width;
    }
}

TEST_P(InstructionSet, TheCellsOfAHeatMapMatchAPlainLoop) {
    constexpr std::size_t kColumns = 67;
    const std::array<std::size_t, 4> ends = {1, 4, 40, kColumns};
    std::vector<double> values = counting<double>(5 * kColumns);
    std::array<kernels::CellSum, 4> wanted;
    for (std::size_t index = 0; index < values.size(); ++index) {
        const double value = values[index] *= index % 3 == 0 ? -1 : 1;
        const auto cell = std::ranges::upper_bound(ends, index % kColumns) - ends.begin();
        wanted.at(static_cast<std::size_t>(cell)).add({.total = value, .low = value, .high = value});
    }
    std::array<std::array<double, kColumns>, 3> sums{};
    const kernels::ColumnSums columns{.totals = sums[0], .lows = sums[1], .highs = sums[2]};
    kernels::sum_columns(values, columns);
    std::array<kernels::CellSum, 4> found;
    kernels::sum_cells(columns, ends, found);
    for (std::size_t cell = 0; cell < ends.size(); ++cell) {
        EXPECT_EQ(std::tie(found.at(cell).total, found.at(cell).low, found.at(cell).high),
                  std::tie(wanted.at(cell).total, wanted.at(cell).low, wanted.at(cell).high));
    }
}

TEST_P(InstructionSet, FloatsBesideAnEdgeFallIntoTheSameBinAsDoubles) {
    const Scratch folder;
    for (const auto& [low, high] : {std::pair(-4.7, 5.1), {0.0, 1.0}, {1000.0, 1001.0}, {-1e-20, 3e-20}}) {
        for (const std::size_t bins : {1U, 20U, 64U, 1000U}) {
            Histogram wanted = Histogram::between(low, high, bins);
            std::vector<float> values = {kNaN, HUGE_VALF, -HUGE_VALF, -0.0F, 1e38F};
            for (std::size_t bin = 0; values.size() < 5000; bin = (bin + 1) % (bins + 1)) {
                const auto edge = static_cast<float>(bin < bins ? wanted.edge(bin) : high);
                values.insert(values.end(),
                              {std::nextafter(edge, -HUGE_VALF), edge, std::nextafter(edge, HUGE_VALF)});
            }
            const Checkpoint save =
                open(folder.write("w.safetensors", pt::safetensors({{"w", {values.size()}, values}})));
            const Histogram found = count_values(variable(save, "w"), wanted, unwatched);
            wanted.add(std::vector<double>(values.begin(), values.end()));
            EXPECT_EQ(found.counts, wanted.counts) << low << " in " << bins;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Kernels, InstructionSet, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& each) { return hwy::TargetName(each.param); });

}  // namespace
}  // namespace ckptscope::test
