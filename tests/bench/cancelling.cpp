// How long each kind of job takes to stop once it is cancelled, on a 10 GiB variable that is a hole in a
// file.
#include <benchmark/benchmark.h>

#include <filesystem>
#include <future>
#include <thread>

#include "core/analysis/compare/comparison.h"
#include "core/analysis/integrity/verify.h"
#include "core/analysis/values/picture.h"
#include "core/analysis/values/row_survey.h"
#include "core/export/value_export.h"
#include "core/model/source/variable_reader.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope {
namespace {

using Work = void (*)(const Checkpoint&, JobContext&);

void cancel(benchmark::State& state, Work work) {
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
        JobContext job(stop.get_token());
        auto outcome =
            std::async(std::launch::async, [&] { return test::error_of([&] { work(checkpoint, job); }); });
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

void verifying(const Checkpoint& checkpoint, JobContext& job) {
    verify(checkpoint, job);
}

void measuring(const Checkpoint& checkpoint, JobContext& job) {
    measure(checkpoint, {0}, 64, Cache(), job, [](const std::vector<VariableStatistics>& /*batch*/) {});
}

void comparing(const Checkpoint& checkpoint, JobContext& job) {
    compare(checkpoint, checkpoint, pair_variables(checkpoint, checkpoint, {}), {}, Cache(), job);
}

void ranking(const Checkpoint& checkpoint, JobContext& job) {
    survey_rows(checkpoint.variables.front(), checkpoint.variables.data(), 50, job);
}

void drawing(const Checkpoint& checkpoint, JobContext& job) {
    const Variable& table = checkpoint.variables.front();
    draw_pictures(table, &table, {Plane::of(table.shape), {0, 0, table.shape[0] - 1, 64}, 256, 256}, job);
}

void exporting(const Checkpoint& checkpoint, JobContext& job) {
    ReadContext context(job, Checksums::Ignore);
    const Variable& table = checkpoint.variables.front();
    const auto read = [&](const auto& consume) {
        stream_box(table, Box::whole(table.shape), context, consume);
    };
    write_csv({.shape = table.shape, .read = read}, [](std::string_view /*text*/) {});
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
