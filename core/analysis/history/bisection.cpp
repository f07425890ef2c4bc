#include "core/analysis/history/bisection.h"

#include <bit>
#include <numeric>

#include "core/analysis/values/masks.h"
#include "core/model/checkpoint/trainer_metrics.h"
#include "core/model/run/trainings.h"

namespace ckptscope {
namespace {

/// Whether the save has NaN or Inf that look like a fault. Nothing if it cannot be read.
std::optional<bool> is_faulty(const Save& save, const OpenSave& open, const Cache& cache, JobContext& job) {
    try {
        const Checkpoint checkpoint = open(save, job.quiet());
        std::vector<std::size_t> all(checkpoint.variables.size());
        std::iota(all.begin(), all.end(), std::size_t{0});
        bool has_fault = false;
        bool is_all_read = !has_errors(checkpoint.findings);
        JobContext part(job, 1);
        measure(checkpoint, all, 0, cache, part, [&](const std::vector<VariableStatistics>& batch) {
            for (const auto& [index, outcome] : batch) {
                is_all_read = is_all_read && !outcome.failure;
                has_fault =
                    has_fault || (outcome.value.not_finite() > 0 && !looks_like_a_mask(outcome.value) &&
                                  !is_trainer_metric(checkpoint.variables[index]));
            }
        });
        return is_all_read || has_fault ? std::optional(has_fault) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace

std::optional<Drift> bisect_not_finite(const Run& run, const OpenSave& open, const Cache& cache,
                                       JobContext& job) {
    const Save* newest = run.representative();
    std::vector<Save> saves;
    for (const Save& save : run.saves) {
        if (newest != nullptr && &save <= newest && save.state == SaveState::Complete &&
            !are_of_different_trainings(save, *newest)) {
            saves.push_back(save);
        }
    }
    job.expect(std::bit_width(saves.size()) + 2);
    if (saves.empty() || !is_faulty(saves.back(), open, cache, job).value_or(false)) {
        return std::nullopt;
    }
    // Those before `low` are taken to be clean, and `high` is not.
    std::size_t low = 0;
    std::size_t high = saves.size() - 1;
    while (low < high) {
        const std::size_t middle = std::midpoint(low, high);
        if (const std::optional<bool> has_fault = is_faulty(saves[middle], open, cache, job); !has_fault) {
            saves.erase(saves.begin() + static_cast<std::ptrdiff_t>(middle));
            --high;
        } else if (!*has_fault) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (high == 0) {  // What even the oldest save has may be a mask.
        return std::nullopt;
    }
    Run pair = run;
    pair.saves = {saves[high - 1], saves[high]};
    pair.resume_increment = std::nullopt;
    JobContext part(job, 1);
    Drift drift = trace_drift(pair, open, cache, part);
    drift.is_complete = false;
    return drift.first_not_finite() == 1 ? std::optional(std::move(drift)) : std::nullopt;
}

}  // namespace ckptscope
