#include "ui/compare/save_column.h"

#include <algorithm>

#include "core/base/natural_order.h"
#include "core/model/checkpoint/source_paths.h"
#include "ui/compare/variable_pair.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

std::vector<SaveColumn::Entry> save_entries_by_group(const Comparison& comparison, GroupBy by) {
    std::vector<SaveColumn::Entry> entries;
    for (const GroupChange& change : comparison.totals(by)) {
        entries.push_back(
            {.id = "group " + change.group.name,
             .title = change.group.title,
             .variable = comparison.rows[largest_part(comparison, change.group.members)].pairing.name,
             .total = total_of(comparison, change.group.members)});
    }
    return entries;
}

std::vector<SaveColumn::Entry> save_entries_by_variable(const Comparison& comparison) {
    std::vector<SaveColumn::Entry> entries;
    for (std::size_t index = 0; index < comparison.rows.size(); ++index) {
        const ComparisonRow& row = comparison.rows[index];
        if (comparison.variable_of(row).role == Role::Weight) {
            SaveColumn::Entry& entry = entries.emplace_back();
            entry.id = "variable " + row.pairing.name;
            entry.title = comparison.variable_of(row).display_name();
            entry.variable = row.pairing.name;
            if (row.has_statistics()) {
                entry.total.add(comparison, index);
            } else {
                entry.remark = qstr(name_of(row.status));
            }
        }
    }
    std::ranges::stable_sort(entries, natural_less, &SaveColumn::Entry::title);
    return entries;
}

/// The total of all weights, and a count of those that are in no total.
std::vector<SaveColumn::Entry> overall_save_entries(const Comparison& comparison) {
    SaveColumn::Entry all{.id = "all", .title = "All weights", .is_overall = true};
    std::vector<ComparisonRow> left_out;
    for (std::size_t index = 0; index < comparison.rows.size(); ++index) {
        const ComparisonRow& row = comparison.rows[index];
        if (row.has_statistics() && is_float_parameter(comparison.variable_of(row))) {
            all.total.add(comparison, index);
        } else if (!row.has_statistics() && comparison.variable_of(row).role == Role::Weight) {
            left_out.push_back(row);
        }
    }
    all.remark = all.total.rows.empty() ? "none" : "";
    std::vector<SaveColumn::Entry> entries = {all};
    if (!left_out.empty()) {
        entries.push_back({.id = "left out",
                           .title = "Variables not compared",
                           .variable = left_out.front().pairing.name,
                           .remark = qstr(left_out.size()),
                           .detail = qstr(tally(left_out)),
                           .is_overall = true});
    }
    return entries;
}

}  // namespace

SaveColumn SaveColumn::compare(const Backend& backend, const CheckpointPtr& baseline, const std::string& path,
                               JobContext& job) {
    SaveColumn column{.path = path, .sources = source_paths(*baseline)};
    try {
        const CheckpointPtr save = backend.open(path, Opening::Replayed, job.quiet());
        column.checkpoint_path = save->path;
        std::ranges::move(source_paths(*save), std::back_inserter(column.sources));
        const Comparison comparison =
            backend.compare({.a = baseline, .b = save, .main_parts_only = true}, job);
        column.is_merged = has_merged_adapter(comparison);
        column.entries = {save_entries_by_group(comparison, GroupBy::Layer),
                          save_entries_by_group(comparison, GroupBy::Module),
                          save_entries_by_variable(comparison)};
        const std::vector<Entry> overall = overall_save_entries(comparison);
        for (std::vector<Entry>& entries : column.entries) {
            entries.insert(entries.begin(), overall.begin(), overall.end());
        }
    } catch (const Error& error) {
        column.failure = error;
    }
    return column;
}

}  // namespace ckptscope::ui
