#include "core/analysis/values/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/analysis/scan/batches.h"
#include "core/analysis/scan/kernels/kernels.h"
#include "core/analysis/scan/result_cache.h"

namespace ckptscope {
namespace {

struct MomentsTally {
    Moments moments;

    void add(Block& block) {
        const Values& values = block.values;
        for_each_block(values.size(), [&](std::size_t first, std::size_t count) {
            if (const std::optional<Moments> plain =
                    values.dtype() == DType::BFloat16
                        ? kernels::plain_moments_of_bfloat16s(typed<std::uint16_t>(values, first, count))
                        : std::nullopt) {
                moments.merge(*plain);
                return;
            }
            Moments run = fits_float(values.dtype())
                              ? kernels::moments_of(block.widener.floats(values, first, count))
                              : kernels::moments_of(block.widener.doubles(values, first, count));
            if (values.dtype() == DType::Int64 || values.dtype() == DType::UInt64) {
                make_extremes_exact(run, values, first, count);
            }
            moments.merge(run);
        });
    }

    void merge(const MomentsTally& other) { moments.merge(other.moments); }

    static void make_extremes_exact(Moments& run, const Values& values, std::size_t first,
                                    std::size_t count) {
        if (std::max(-run.min, run.max) < 0x1p53L) {
            return;
        }
        run.min = run.max = exact_number(values, first).real();
        for (std::size_t index = first; index < first + count; ++index) {
            run.min = std::min(run.min, exact_number(values, index).real());
            run.max = std::max(run.max, exact_number(values, index).real());
        }
    }
};

Histogram bins_for(const Statistics& figures, std::size_t bins) {
    return Histogram::between(static_cast<double>(figures.min), static_cast<double>(figures.max), bins);
}

/// In a cached row, the bins follow this many counts.
constexpr std::size_t kPlainCounts = 4;

std::string question_for(std::size_t bins) {
    return fmt::format("statistics 1, {} bins", bins);
}

/// Min and max are each stored as a double plus a remainder, so 64-bit integers stay exact.
ResultCache::Row row_from(const Statistics& figures) {
    const auto min = static_cast<double>(figures.min);
    const auto max = static_cast<double>(figures.max);
    ResultCache::Row row{
        .counts = {figures.count, figures.nan, figures.inf, figures.zeros},
        .figures = {min, static_cast<double>(figures.min - min), max, static_cast<double>(figures.max - max),
                    figures.mean, figures.deviation, figures.l2}};
    std::ranges::copy(figures.histogram.counts, std::back_inserter(row.counts));
    return row;
}

Statistics cached_statistics(const ResultCache::Row& row) {
    Statistics figures{.count = row.counts.at(0),
                       .nan = row.counts.at(1),
                       .inf = row.counts.at(2),
                       .zeros = row.counts.at(3),
                       .min = static_cast<long double>(row.figures.at(0)) + row.figures.at(1),
                       .max = static_cast<long double>(row.figures.at(2)) + row.figures.at(3),
                       .mean = row.figures.at(4),
                       .deviation = row.figures.at(5),
                       .l2 = row.figures.at(6)};
    if (row.counts.size() > kPlainCounts) {
        figures.histogram = bins_for(figures, 0);
        figures.histogram.counts.assign(row.counts.begin() + kPlainCounts, row.counts.end());
    }
    return figures;
}

using Take = std::function<void(std::vector<VariableStatistics>)>;

std::vector<std::size_t> take_known(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables,
                                    const ResultCache& results, const JobContext& job, const Take& take) {
    constexpr std::size_t kMostInBatch = 8192;
    std::vector<VariableStatistics> known;
    std::vector<std::size_t> pending;
    for (const std::size_t index : variables) {
        if (known.size() == kMostInBatch) {
            job.throw_if_cancelled();
            take(std::exchange(known, {}));
        }
        const Variable& variable = checkpoint.variables.at(index);
        if (!is_numeric(variable.dtype)) {
            known.emplace_back(index, Outcome<Statistics>{.value = {.count = variable.count()}});
        } else if (const std::optional<ResultCache::Row> row = results.find(index)) {
            known.emplace_back(index, Outcome<Statistics>{.value = cached_statistics(*row)});
        } else {
            pending.push_back(index);
        }
    }
    take(std::move(known));
    return pending;
}

void add_histograms(const Checkpoint& checkpoint, std::vector<VariableStatistics>& batch, std::size_t bins,
                    JobContext& job) {
    std::vector<ScanItem> items;
    std::vector<Outcome<Statistics>*> targets;
    for (auto& [index, outcome] : batch) {
        if (!outcome.failure && outcome.value.count > outcome.value.not_finite()) {
            items.push_back({.variable = &checkpoint.variables[index], .is_unordered = true});
            targets.push_back(&outcome);
        }
    }
    const auto start = [&](std::size_t item) { return HistogramTally{bins_for(targets[item]->value, bins)}; };
    for (std::size_t item = 0; Outcome<HistogramTally>& counted : Scan(std::move(items)).tally(start, job)) {
        targets[item]->failure = std::move(counted.failure);
        targets[item++]->value.histogram = std::move(counted.value.histogram);
    }
}

std::vector<VariableStatistics> measure_batch(const Checkpoint& checkpoint,
                                              std::span<const std::size_t> variables, std::size_t bins,
                                              JobContext& job) {
    // Counting into bins takes somewhat longer than the statistics do.
    constexpr std::uint64_t kFiguresShare = 1000;
    constexpr std::uint64_t kBinsShare = 1500;
    job.expect(kFiguresShare + (bins > 0 ? kBinsShare : 0));
    std::vector<ScanItem> items;
    for (const std::size_t index : variables) {
        items.push_back({.variable = &checkpoint.variables[index], .is_unordered = true});
    }
    std::vector<VariableStatistics> batch;
    JobContext figures(job, kFiguresShare);
    for (Outcome<MomentsTally>& sums :
         Scan(std::move(items)).tally([](std::size_t /*item*/) { return MomentsTally(); }, figures)) {
        const std::size_t index = variables[batch.size()];
        batch.emplace_back(
            index, Outcome<Statistics>{.value = sums.failure
                                                    ? Statistics{.count = checkpoint.variables[index].count()}
                                                    : statistics_from(sums.value.moments),
                                       .failure = std::move(sums.failure),
                                       .is_io_error = sums.is_io_error});
    }
    if (bins > 0) {
        JobContext counting(job, kBinsShare);
        add_histograms(checkpoint, batch, bins, counting);
    }
    return batch;
}

}  // namespace

Statistics statistics_of(const Variable& variable, JobContext& job) {
    const auto start = [](std::size_t /*item*/) { return MomentsTally(); };
    return statistics_from(
        value_of(Scan({ScanItem{.variable = &variable, .is_unordered = true}}).tally(start, job).front())
            .moments);
}

std::vector<std::size_t> take_known_statistics(const Checkpoint& checkpoint,
                                               const std::vector<std::size_t>& variables, std::size_t bins,
                                               const Cache& cache, JobContext& job, const Take& take) {
    return take_known(checkpoint, variables, ResultCache(cache, question_for(bins), {&checkpoint}), job,
                      take);
}

void measure(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables, std::size_t bins,
             const Cache& cache, JobContext& job, const Take& take) {
    ResultCache results(cache, question_for(bins), {&checkpoint});
    const std::vector<std::size_t> pending = take_known(checkpoint, variables, results, job, take);
    // The same figures answer a plan, which asks for no histograms.
    std::optional<ResultCache> without_bins;
    if (bins > 0 && !pending.empty()) {
        without_bins.emplace(cache, question_for(0), std::initializer_list<const Checkpoint*>{&checkpoint});
    }
    std::vector<ScanItem> items;
    std::ranges::transform(pending, std::back_inserter(items), [&](std::size_t index) {
        return ScanItem{.variable = &checkpoint.variables[index]};
    });
    in_batches(items, job, [&](std::size_t first, std::size_t end, JobContext& part) {
        std::vector<VariableStatistics> batch =
            measure_batch(checkpoint, std::span(pending).subspan(first, end - first), bins, part);
        for (const auto& [index, outcome] : batch) {
            if (!outcome.failure) {
                ResultCache::Row row = row_from(outcome.value);
                results.add(index, row);
                if (without_bins) {
                    row.counts.resize(kPlainCounts);
                    without_bins->add(index, row);
                }
            }
        }
        take(std::move(batch));
    });
}

}  // namespace ckptscope
