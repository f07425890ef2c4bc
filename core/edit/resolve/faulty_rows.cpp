#include "core/edit/resolve/faulty_rows.h"

#include <fmt/format.h>

#include "core/analysis/values/masks.h"
#include "core/analysis/values/not_finite_rows.h"
#include "core/keyed/column_reader.h"
#include "core/model/checkpoint/lora_names.h"

namespace ckptscope {

FaultyRows::FaultyRows(const OpenDraft& draft, const std::vector<RowFamily>& families, const Cache& cache,
                       RowCache& row_cache, JobContext& job)
    : base_(draft.base.get()),
      ties_(ties_in(*base_)),
      lora_layers_(lora_layers_in(*base_)),
      row_cache_(&row_cache),
      job_(&job) {
    std::map<std::size_t, std::pair<Match*, const Checkpoint*>> wanted;
    std::vector<std::size_t> variables;
    for (const RowFamily& family : families) {
        by_head_.emplace(family.head().target, &family);
        for (Match& match : family.matches()) {
            if (family.restoration().rows.kind == RowChoice::Kind::NotFinite &&
                match.fit != Match::Fit::Kept) {
                wanted.try_emplace(match.target, &match, family.restoration().source.get());
                variables.push_back(match.target);
            }
        }
    }
    if (variables.empty()) {
        return;
    }
    // These statistics are cached, and spare a search of the variables that are clean.
    measure(*base_, variables, 0, cache, *job_, [&](const std::vector<VariableStatistics>& batch) {
        for (const auto& [index, outcome] : batch) {
            const auto [match, source] = wanted.at(index);
            if (has_faulty_values(base_->variables[index], outcome.value, source, *job_)) {
                match->not_finite_before = outcome.value.not_finite();
            }
        }
    });
}

std::vector<const RowFamily*> FaultyRows::relatives_of(const RowFamily& family) const {
    std::vector<const RowFamily*> relatives = {&family};
    for (const Ties* links : {&ties_, &lora_layers_}) {
        const auto linked = links->find(family.head().target);
        for (const std::size_t index :
             linked != links->end() ? *linked->second : std::vector<std::size_t>()) {
            if (const auto other = by_head_.find(index);
                other != by_head_.end() && other->second != &family) {
                relatives.push_back(other->second);
            }
        }
    }
    return relatives;
}

bool FaultyRows::has_any(const RowFamily& family) const {
    return std::ranges::any_of(relatives_of(family), [](const RowFamily* relative) {
        return std::ranges::any_of(relative->matches(), &Match::not_finite_before);
    });
}

std::shared_ptr<const std::vector<bool>> FaultyRows::rows_with_faults(const Variable& variable) const {
    return row_cache_->get(
        RowCache::key_for(fmt::format("not finite {} {}", variable.name, variable.shape[0]), base_->shards),
        [&] { return not_finite_rows(variable, *job_); });
}

TakenRows FaultyRows::keys_of(const RowFamily& family) const {
    std::deque<std::int64_t> keys;
    for (const Match& match : family.matches()) {
        const Variable& variable = family.target_of(match);
        if (match.not_finite_before == 0 || !variable.table) {
            continue;
        }
        const std::shared_ptr<const std::vector<bool>> rows = rows_with_faults(variable);
        const std::ptrdiff_t known = std::ssize(keys);
        ReadContext context(*job_);
        ColumnReader(variable.table->admitted.keys, context)
            .scan([&](std::uint64_t row, ColumnReader::Integers block) {
                for (const std::int64_t key : block) {
                    if ((*rows)[row++] && !std::binary_search(keys.begin(), keys.begin() + known, key)) {
                        keys.push_back(key);
                    }
                }
            });
        std::ranges::sort(keys);
    }
    return {.keys = std::make_shared<const RowSet>(std::move(keys), std::vector<RowSet::Range>())};
}

void FaultyRows::mark_ids(const RowFamily& family, const PartitionStrategy& strategy,
                          std::vector<bool>& ids) const {
    for (const Match& match : family.matches()) {
        const std::optional<RowFamily::Layout> layout =
            match.not_finite_before > 0 && family.head().source ? family.layout_of(match, 0) : std::nullopt;
        if (layout && layout->axis == 0) {
            const std::shared_ptr<const std::vector<bool>> rows = rows_with_faults(layout->target);
            for (std::uint64_t row = layout->first_row.value_or(0); const bool is_faulty : *rows) {
                const std::uint64_t id = strategy.id_of(row++);
                ids[id] = ids[id] || is_faulty;
            }
        }
    }
}

TakenRows FaultyRows::rows_of(const RowFamily& family) const {
    if (family.target_of(family.head()).table) {
        return keys_of(family);
    }
    const PartitionStrategy strategy = family.strategy();
    const auto ids = std::make_shared<std::vector<bool>>(strategy.rows);
    for (const RowFamily* relative : relatives_of(family)) {
        mark_ids(*relative, strategy, *ids);
    }
    const std::uint64_t in_source = std::min(family.weights().second.shape[0], strategy.rows);
    if (const auto beyond =
            std::find(ids->begin() + static_cast<std::ptrdiff_t>(in_source), ids->end(), true);
        beyond != ids->end()) {
        throw family.lacking_row(beyond - ids->begin(), in_source, family.restoration().source->name);
    }
    return {.source_id = [ids](std::uint64_t id) { return (*ids)[id] ? std::optional(id) : std::nullopt; },
            .count = static_cast<std::uint64_t>(std::count(ids->begin(), ids->end(), true))};
}

}  // namespace ckptscope
