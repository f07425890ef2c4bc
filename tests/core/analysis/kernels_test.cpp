#include "core/analysis/scan/kernels/kernels.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <numeric>
#include <random>

#include "core/model/tensor/small_floats.h"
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
        for (const std::size_t length : {0U, 1U, 7U, 16U, 67U, 1000U}) {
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

INSTANTIATE_TEST_SUITE_P(Kernels, InstructionSet, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& each) { return hwy::TargetName(each.param); });

}  // namespace
}  // namespace ckptscope::test
