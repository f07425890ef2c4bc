// How long each kind of job takes to stop once it is cancelled, on a 10 GiB variable that is a hole in a
// file.
#include <benchmark/benchmark.h>

#include <filesystem>
#include <future>
#include <thread>

#include "core/analysis/comparison.h"
#include "core/analysis/picture.h"
#include "core/analysis/row_survey.h"
#include "core/analysis/verify.h"
#include "core/export/value_export.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope {
namespace {

using Job = void (*)(const Checkpoint&, Progress&);

void cancel(benchmark::State& state, Job job) {
    using Clock = std::chrono::steady_clock;
    constexpr std::int64_t kBytes = std::int64_t{10} << 30U;
    const test::Scratch folder;
    test::Bundle bundle;
    bundle.add("table", {kBytes / 256, 64}, "").set_size(kBytes);
    const std::string prefix = bundle.write(folder, "m");
    folder.truncate("m.data-00000-of-00001", kBytes);
    const Checkpoint checkpoint = test::open(prefix);
    double worst = 0;
    for (int round = 1; state.KeepRunning(); ++round) {
        std::stop_source stop;
        Progress progress(stop.get_token());
        auto outcome = std::async(std::launch::async,
                                  [&] { return test::error_of([&] { job(checkpoint, progress); }); });
        std::this_thread::sleep_for(std::chrono::milliseconds(20 * round));
        const Clock::time_point asked = Clock::now();
        stop.request_stop();
        if (outcome.get().find("cancelled") == std::string::npos) {
            state.SkipWithError("the job ended by itself");
        }
        const double seconds = std::chrono::duration<double>(Clock::now() - asked).count();
        state.SetIterationTime(seconds);
        worst = std::max(worst, seconds);
    }
    state.counters["worst_ms"] = 1000 * worst;
}

void verifying(const Checkpoint& checkpoint, Progress& progress) {
    verify(checkpoint, progress);
}

void measuring(const Checkpoint& checkpoint, Progress& progress) {
    measure(checkpoint, {0}, 64, Cache(), progress, [](const std::vector<Measured>& /*batch*/) {});
}

void comparing(const Checkpoint& checkpoint, Progress& progress) {
    compare(checkpoint, checkpoint, pair_variables(checkpoint, checkpoint, {}), {}, Cache(), progress);
}

void ranking(const Checkpoint& checkpoint, Progress& progress) {
    survey_rows(checkpoint.variables.front(), checkpoint.variables.data(), 50, progress);
}

void drawing(const Checkpoint& checkpoint, Progress& progress) {
    const Variable& table = checkpoint.variables.front();
    draw_pictures(table, &table, {Plane::of(table.shape), {0, 0, table.shape[0] - 1, 64}, 256, 256},
                  progress);
}

void exporting(const Checkpoint& checkpoint, Progress& progress) {
    ReadContext context(progress, Checksums::Ignore);
    const Variable& table = checkpoint.variables.front();
    write_csv(table, Slice::parse("", table.shape), context, [](std::string_view /*text*/) {});
}

void in_rounds(benchmark::internal::Benchmark* each) {
    each->UseManualTime()->Iterations(10)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(cancel, verify, verifying)->Apply(in_rounds);
BENCHMARK_CAPTURE(cancel, statistics, measuring)->Apply(in_rounds);
BENCHMARK_CAPTURE(cancel, compare, comparing)->Apply(in_rounds);
BENCHMARK_CAPTURE(cancel, rows, ranking)->Apply(in_rounds);
BENCHMARK_CAPTURE(cancel, picture, drawing)->Apply(in_rounds);
BENCHMARK_CAPTURE(cancel, export, exporting)->Apply(in_rounds);

}  // namespace
}  // namespace ckptscope
