#include "ui/history/drift_listing.h"

#include <algorithm>
#include <cmath>

#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// Rows with higher keys come first.
using DriftSortKey = std::pair<int, double>;

DriftSortKey key_of_drift_cell(const DriftRow::Cell& cell, double value) {
    if (cell.not_finite > 0) {
        return {1, static_cast<double>(cell.not_finite)};
    }
    return {0, std::isnan(value) ? -1 : value};
}

/// First the culprits, then other rows with NaN, the unusual, the frozen and the rest.
DriftSortKey unusualness_of(const DriftRow& row) {
    double times = 0;
    bool is_broken = false;
    for (const DriftRow::Cell& cell : row.cells) {
        times = std::fmax(times, cell.times_usual);
        is_broken = is_broken || cell.not_finite > 0;
    }
    if (row.fault != nullptr && !row.fault->is_resolved()) {
        return {row.fault->kind == Fault::Kind::NotFinite ? 5 : 4, times};
    }
    if (is_broken) {
        return {3, times};
    }
    return {times >= DriftGrid::kUnusual ? 2 : static_cast<int>(row.frozen == row.count), times};
}

DriftSortKey key_of_drift_row(const DriftGrid& grid, const DriftRow& row, DriftOrder order,
                              std::optional<std::size_t> column) {
    if (order == DriftOrder::Name) {
        return {0, -static_cast<double>(row.name_rank)};
    }
    if (order == DriftOrder::MostUnusual) {
        return unusualness_of(row);
    }
    if (order == DriftOrder::OfOneSave) {
        return column ? key_of_drift_cell(row.cells[*column], row.cells[*column].value) : DriftSortKey();
    }
    DriftSortKey largest(0, -1);
    for (std::size_t each = 0; each < row.cells.size(); ++each) {
        largest = std::max(largest, key_of_drift_cell(row.cells[each], grid.shade_of(row, each)));
    }
    return largest;
}

void sort_drift_rows(std::vector<const DriftRow*>& rows, const DriftGrid& grid, const DriftListing& listing) {
    if (listing.order == DriftOrder::Model) {
        return;
    }
    const std::optional<std::size_t> column = grid.drift().column_of(listing.sorted_save);
    using Keyed = std::pair<DriftSortKey, const DriftRow*>;
    std::vector<Keyed> keyed;
    keyed.reserve(rows.size());
    for (const DriftRow* row : rows) {
        keyed.emplace_back(key_of_drift_row(grid, *row, listing.order, column), row);
    }
    std::ranges::stable_sort(keyed, std::greater(), &Keyed::first);
    std::ranges::transform(keyed, rows.begin(), &Keyed::second);
}

}  // namespace

void DriftListing::set_expanded(const DriftRow& group, bool on) {
    if (is_expanded(group) != on && toggled.erase(group.title) == 0) {
        toggled.insert(group.title);
    }
}

bool DriftListing::lists(const DriftGrid& grid, const DriftRow& variable, const NameSearch& finder) const {
    const Drift::Track& track = grid.track_of(variable);
    return (lists_slots || !variable.is_slot) &&
           (search.empty() || finder.finds(track.display_name) || always_listed.contains(track.name));
}

std::vector<const DriftRow*> DriftListing::variables_of(const DriftGrid& grid,
                                                        std::span<const DriftRow* const> rows) const {
    const NameSearch finder(search);
    std::vector<bool> is_taken(grid.variables().size());
    std::vector<const DriftRow*> variables;
    for (const DriftRow* row : rows) {
        for (const DriftRow& variable : std::span(grid.variables()).subspan(row->first, row->count)) {
            if (!is_taken[variable.first] && (!row->is_group || lists(grid, variable, finder))) {
                is_taken[variable.first] = true;
                variables.push_back(&variable);
            }
        }
    }
    return variables;
}

QString DriftListing::why_empty(const DriftGrid& grid) const {
    if (trimmed(search).empty()) {
        return grid.variables().empty()
                   ? "These saves hold no variables."
                   : "These saves hold only slots and counters. Tick “Slots” to see them.";
    }
    const NameSearch finder(search);
    const bool finds_a_slot = std::ranges::any_of(grid.variables(), [&](const DriftRow& row) {
        return row.is_slot && finder.finds(grid.track_of(row).display_name);
    });
    return finds_a_slot ? qformat("Only slots and counters match “%1”. Tick “Slots” to see them.", search)
                        : no_match_note(search);
}

std::vector<const DriftRow*> DriftListing::rows_of(const DriftGrid& grid) const {
    const NameSearch finder(search);
    const auto is_listed = [&](const DriftRow& row) { return lists(grid, row, finder); };
    std::vector<const DriftRow*> rows;
    const auto add_variables = [&](std::span<const DriftRow> variables) {
        std::vector<const DriftRow*> found;
        for (const DriftRow& row : variables) {
            if (is_listed(row)) {
                found.push_back(&row);
            }
        }
        sort_drift_rows(found, grid, *this);
        rows.insert(rows.end(), found.begin(), found.end());
    };
    if (grid.groups().empty()) {
        add_variables(grid.variables());
        return rows;
    }
    std::vector<const DriftRow*> groups;
    std::ranges::transform(grid.groups(), std::back_inserter(groups),
                           [](const DriftRow& row) { return &row; });
    sort_drift_rows(groups, grid, *this);
    for (const DriftRow* group : groups) {
        const std::span<const DriftRow> members =
            std::span(grid.variables()).subspan(group->first, group->count);
        if (std::ranges::any_of(members, is_listed)) {
            rows.push_back(group);
            add_variables(is_expanded(*group) ? members : members.first(0));
        }
    }
    return rows;
}

Range range_of_shades(const DriftGrid& grid, std::span<const DriftRow* const> rows) {
    // A sample of the rows is enough to choose colours, and keeps the search quick.
    constexpr std::size_t kMostRows = 5000;
    std::vector<double> shades;
    for (std::size_t index = 0; index < rows.size(); index += (rows.size() / kMostRows) + 1) {
        for (std::size_t column = 0; const DriftRow::Cell& cell : rows[index]->cells) {
            if (const double shade = grid.shade_of(*rows[index], column++);
                shade > 0 && std::isfinite(shade) && cell.not_finite == 0 && !cell.is_huge) {
                shades.push_back(shade);
            }
        }
    }
    if (shades.empty()) {
        return {.low = 0.001, .high = 1};
    }
    const auto ranked = [&shades](std::ptrdiff_t rank) {
        std::ranges::nth_element(shades, shades.begin() + rank);
        return *(shades.begin() + rank);
    };
    Range range{.low = ranked(std::ssize(shades) / 50),
                .high = ranked(std::ssize(shades) - 1 - (std::ssize(shades) / 200))};
    if (grid.figure() == DriftFigure::Change) {
        // An ordinary change stays in the dark half, even if nothing moved more, or stalled weights far less.
        const double median = ranked(std::ssize(shades) / 2);
        range = {.low = std::max(range.low, median / 8), .high = std::max(range.high, median * 10)};
    }
    return {.low = std::min(range.low, range.high / 10), .high = range.high};
}

}  // namespace ckptscope::ui
