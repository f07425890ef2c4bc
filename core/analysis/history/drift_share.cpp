#include "core/analysis/history/drift_share.h"

#include "core/analysis/history/drift.h"
#include "core/analysis/integrity/working_copies.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/results/picture.h"

namespace ckptscope {
namespace {

/// Nullopt if it does not open. The process that gathers the shares reports that.
std::optional<Checkpoint> try_opening(const Save& save, const OpenSave& open, JobContext& job) {
    try {
        return join_tables(open(save, job.quiet()));
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace

void trace_drift_share(const Run& run, const OpenSave& open, Share share, const Cache& cache,
                       JobContext& job) {
    std::vector<Save> saves = run.saves;
    std::erase_if(saves, [](const Save& save) { return save.state != SaveState::Complete; });
    std::optional<Checkpoint> newest;
    for (auto save = saves.rbegin(); save != saves.rend() && !newest; ++save) {
        newest = try_opening(*save, open, job);
    }
    if (!newest) {
        return;
    }
    std::vector<ScanItem> items;
    std::ranges::transform(newest->variables, std::back_inserter(items),
                           [](const Variable& variable) { return ScanItem{.variable = &variable}; });

    // Neighbouring stretches have one save in common.
    const std::size_t steps = saves.size() - 1;
    const std::size_t most = most_shares_of(items);
    const std::size_t stretches =
        std::clamp<std::size_t>((share.count + most - 1) / most, 1, std::max<std::size_t>(steps, 1));
    const std::size_t stretch = share.index % stretches;
    const Share of_variables{.index = share.index / stretches,
                             .count = (share.count + stretches - 1 - stretch) / stretches};
    const std::span own_saves = std::span(saves)
                                    .first(even_part_start(steps, stretch + 1, stretches) + 1)
                                    .subspan(even_part_start(steps, stretch, stretches));

    const std::vector<std::size_t> own_variables = of_variables.among(items);
    const auto is_own = [&](const Variable& variable) {
        const std::optional<std::size_t> index = newest->index_of(variable.name);
        return index ? std::ranges::binary_search(own_variables, *index)
                     : std::hash<std::string>()(variable.name) % of_variables.count == of_variables.index;
    };
    trace_drift({.saves = {own_saves.begin(), own_saves.end()}}, open, cache, job, {}, is_own);
    for (std::size_t index = share.index; index < saves.size(); index += share.count) {
        if (const std::optional<Checkpoint> save = try_opening(saves[index], open, job)) {
            spoiled_working_copy(*save, cache, job.quiet());
        }
    }
}

}  // namespace ckptscope
