// The kernels in each instruction set that this processor has, beside the loop that adds one value at a time.
// The values stay in the processor's cache, as they do between a read and the next.
#include "core/analysis/scan/kernels/kernels.h"

#include <benchmark/benchmark.h>
#include <hwy/targets.h>

#include <random>

#include "core/analysis/values/histogram.h"

namespace ckptscope {
namespace {

constexpr std::size_t kCount = Widener::kBlockSize;

template <typename T>
std::vector<T> weights(std::uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<T> values(kCount);
    std::ranges::generate(values, [&random] { return std::normal_distribution<T>()(random); });
    return values;
}

/// `target` 0 leaves the choice of instruction set to the processor.
void add(const std::string& name, std::int64_t target, std::size_t bytes_a_value, const auto& work) {
    benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
        hwy::SetSupportedTargetsForTest(target);
        while (state.KeepRunning()) {
            benchmark::DoNotOptimize(work());
        }
        state.SetBytesProcessed(static_cast<std::int64_t>(state.iterations()) *
                                static_cast<std::int64_t>(kCount * bytes_a_value));
    });
}

void add_all() {
    const std::vector<float> a = weights<float>(1);
    const std::vector<float> b = weights<float>(2);
    const std::vector<double> wide = weights<double>(1);
    std::vector<std::uint16_t> halves(kCount);
    std::ranges::transform(a, halves.begin(), [](float value) {
        return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16U);
    });

    add("moments/float32/plain", 0, 4, [=] {
        Moments sums;
        std::ranges::for_each(a, [&sums](float value) { sums.add(value); });
        return sums.spread;
    });
    add("changes/float32/plain", 0, 8, [=] {
        ChangeSums sums;
        for (std::size_t index = 0; index < kCount; ++index) {
            sums.add(a[index], b[index], {});
        }
        return sums.change_squared;
    });
    add("histogram/float64", 0, 8, [=] {
        Histogram histogram = Histogram::between(-5, 5, 64);
        histogram.add(wide);
        return histogram.counts.front();
    });
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        const std::string set = hwy::TargetName(target);
        add("moments/float32/" + set, target, 4, [=] { return kernels::moments_of(a).spread; });
        add("moments/float64/" + set, target, 8, [=] { return kernels::moments_of(wide).spread; });
        if (target != HWY_SCALAR) {  // That kernel needs vectors.
            add("moments/bfloat16/" + set, target, 2,
                [=] { return kernels::plain_moments_of_bfloat16s(halves).value().spread; });
        }
        add("rows/float32/" + set, target, 8, [=] {
            std::array<double, kCount / 64> distances{};
            kernels::squared_distances(a, b, distances);
            return distances.front();
        });
        add("changes/float32/" + set, target, 8,
            [=] { return kernels::changes_of(a, b, {}).change_squared; });
    }
}

}  // namespace
}  // namespace ckptscope

int main(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    ckptscope::add_all();
    benchmark::RunSpecifiedBenchmarks();
}
