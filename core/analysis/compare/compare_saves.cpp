#include "core/analysis/compare/compare_saves.h"

#include <fmt/format.h>

#include "core/analysis/adapters/merging.h"
#include "core/analysis/compare/comparison.h"
#include "core/analysis/compare/table_comparison.h"
#include "core/analysis/values/row_survey.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/lora_names.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope {

namespace {

std::vector<Pairing> filtered(std::vector<Pairing> pairings, const Checkpoint& b, const NameFilter& filter) {
    if (filter.match.empty() && filter.exclude.empty()) {
        return pairings;
    }
    Checkpoint names{.path = b.path, .tables = b.tables};
    for (const Pairing& pairing : pairings) {
        names.variables.push_back({.name = pairing.name,
                                   .friendly_name = pairing.b ? b.variables[*pairing.b].friendly_name : "",
                                   .table = pairing.b ? b.variables[*pairing.b].table : nullptr});
    }
    std::vector<Pairing> chosen;
    for (const std::size_t index : select_variables(names, filter.match, filter.exclude)) {
        chosen.push_back(std::move(pairings[index]));
    }
    return chosen;
}

void find_top_rows(const ComparisonRequest& request, Comparison& result, JobContext& job) {
    const std::size_t most = request.top_rows;
    for (ComparisonRow& row : result.rows) {
        if (row.status != Status::Changed) {
            continue;
        }
        const Variable& a = result.a->variables[*row.pairing.a];
        const Variable& b = result.b->variables[*row.pairing.b];
        try {
            if (std::optional<KeyChanges>& keys = row.difference.keys; keys && most > kMovedKeys) {
                keys = compare_tables(*a.table, *b.table, request.tolerance, most, job).keys;
            } else if (keys) {
                keys->moved.resize(std::min(most, keys->moved.size()));
            } else if (const auto sides = row.survey ? std::nullopt : side_by_side(a, b)) {  // It was cached.
                row.survey =
                    std::make_shared<const RowSurvey>(survey_rows(sides->second, &sides->first, most, job));
            }
        } catch (const Error& error) {
            result.findings.push_back(Finding::error(error.problem()));
        }
    }
}

void collect_findings(const std::vector<Rename>& renames, Comparison& result) {
    const Checkpoint& a = *result.a;
    const Checkpoint& b = *result.b;
    for (const Rename& rule : renames) {
        if (std::ranges::none_of(a.variables, [&rule](const Variable& each) {
                return rule.apply(each.name) || renamed({rule}, each) != each.name;
            })) {
            result.findings.push_back(Finding::warning(
                {.file = a.path,
                 .cause = fmt::format("the rename {} applies to none of its variables", rule.text())}));
        }
    }
    const bool both_have_parts = !a.parts.empty() && !b.parts.empty();
    for (const Checkpoint* side :
         {both_have_parts ? &a : &main_part(a), both_have_parts ? &b : &main_part(b)}) {
        // A finding about a variable is already in its row, unless the filter excluded that variable.
        std::ranges::copy_if(side->findings, std::back_inserter(result.findings),
                             [side](const Finding& finding) { return !side->index_of(finding.variable); });
    }
    for (const ComparisonRow& row : result.rows) {
        if (row.failure) {
            result.findings.push_back(Finding::error(*row.failure));
        }
    }
}

CheckpointPtr laid_out_like(const CheckpointPtr& own, const Checkpoint& other) {
    const CheckpointPtr arranged = own->origin ? own->origin->laid_out_like(*own, other) : nullptr;
    return arranged ? arranged : own;
}

/// An adapter is compared with a whole model as the model that merging the two gives. A converted model is
/// compared with its source as it was before the converter rearranged it.
Comparison sides_of(const ComparisonRequest& request) {
    Comparison sides{.a = request.a, .b = request.b};
    const bool is_b_adapter = is_an_adapter(*sides.b);
    const CheckpointPtr& model = is_b_adapter ? sides.a : sides.b;
    const bool merges = is_an_adapter(*sides.a) != is_b_adapter && lora_layers_in(*model).empty();
    if (request.main_parts_only || merges) {
        sides = {.a = main_part(sides.a), .b = main_part(sides.b)};
    }
    if (merges) {
        CheckpointPtr& adapter = is_b_adapter ? sides.b : sides.a;
        adapter = std::make_shared<const Checkpoint>(merged_model(*model, *adapter));
    }
    return {.a = join_tables(laid_out_like(sides.a, *sides.b)),
            .b = join_tables(laid_out_like(sides.b, *sides.a))};
}

/// Two saves with equal variables may still differ in what else they store.
void compare_the_rest(Comparison& result, JobContext& job) {
    if (unlisted_values_differ(*result.a, *result.b, job)) {
        result.findings.push_back(Finding::unread(
            {.file = result.b->path,
             .cause = "its variables are the same, but tensors that are not among them differ, such as a "
                      "module's attributes or a loader's state"}));
    } else if (const std::vector<std::string> others = differences_beside_variables(*result.a, *result.b);
               !others.empty()) {
        result.findings.push_back(Finding::warning(
            {.file = result.b->path,
             .cause = fmt::format("its variables are the same, but these differ: {}", listed(others))}));
    }
}

}  // namespace

Comparison compare_saves(const ComparisonRequest& request, const Cache& cache, JobContext& job) {
    Comparison result = sides_of(request);
    std::vector<Pairing> pairings = pair_variables(*result.a, *result.b, request.renames);
    if (std::optional<Finding> left_out = leave_out_lone_parts(*result.a, *result.b, pairings)) {
        result.findings.push_back(*std::move(left_out));
    }
    result.suggestions = suggest_renames(*result.a, *result.b, pairings);
    result.rows = compare(*result.a, *result.b, filtered(std::move(pairings), *result.b, request.filter),
                          {.tolerance = request.tolerance, .top_rows = request.top_rows}, cache, job);
    if (request.top_rows > 0) {
        find_top_rows(request, result, job);
    }
    collect_findings(request.renames, result);
    if (result.is_same() && request.filter.match.empty()) {
        compare_the_rest(result, job);
    }
    return result;
}

void compare_share(const ComparisonRequest& request, Share share, const Cache& cache, JobContext& job) {
    const Comparison sides = sides_of(request);
    std::vector<Pairing> pairings =
        filtered(pair_variables(*sides.a, *sides.b, request.renames), *sides.b, request.filter);
    std::erase_if(pairings, [](const Pairing& pairing) { return !pairing.a || !pairing.b; });
    std::vector<ScanItem> items;
    std::ranges::transform(pairings, std::back_inserter(items), [&sides](const Pairing& pairing) {
        return ScanItem{.variable = &sides.b->variables[*pairing.b],
                        .before = &sides.a->variables[*pairing.a]};
    });
    std::vector<Pairing> own;
    std::ranges::transform(share.among(items), std::back_inserter(own),
                           [&pairings](std::size_t index) { return pairings[index]; });
    compare(*sides.a, *sides.b, std::move(own), {.tolerance = request.tolerance}, cache, job);
}

}  // namespace ckptscope
