#include "ui/history/drift_grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/natural_order.h"

namespace ckptscope::ui {
namespace {

void rank_drift_rows_by_name(std::vector<DriftRow>& rows) {
    std::vector<std::size_t> order(rows.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    sort_naturally(order, [&rows](std::size_t row) -> std::string_view { return rows[row].title; });
    for (std::size_t rank = 0; const std::size_t row : order) {
        rows[row].name_rank = rank++;
    }
}

/// The tracks that `group_tracks` leaves out: either the other weights, or the slots and counters.
TrackGroup ungrouped_tracks(const Drift& drift, bool are_weights) {
    std::vector<std::size_t> found;
    for (std::size_t index = 0; const Drift::Track& track : drift.tracks) {
        if (!track.is_parameter && (track.role == Role::Weight) == are_weights) {
            found.push_back(index);
        }
        ++index;
    }
    sort_naturally(
        found, [&drift](std::size_t index) -> std::string_view { return drift.tracks[index].display_name; });
    TrackGroup group{.title = are_weights ? "Other weights" : "Slots and counters"};
    for (const std::size_t index : found) {
        group.tracks.push_back(&drift.tracks[index]);
        group.short_names.push_back(drift.tracks[index].display_name);
    }
    return group;
}

}  // namespace

DriftGrid::DriftGrid(Request request, JobContext& job)
    : request_(std::move(request)),
      spacing_(request_.run, *request_.drift),
      first_not_finite_(request_.drift->first_not_finite()) {
    list_variables();
    mark_faults();
    measure_intervals();
    job.expect(variables_.size() + groups_.size());
    for (std::vector<DriftRow>* rows : {&variables_, &groups_}) {
        for (DriftRow& row : *rows) {
            job.throw_if_cancelled();
            measure(row);
            has_values_ = has_values_ || std::ranges::any_of(row.cells, [](const DriftRow::Cell& cell) {
                              return !std::isnan(cell.value);
                          });
            job.advance(1);
        }
        rank_drift_rows_by_name(*rows);
    }
}

void DriftGrid::list_variables() {
    std::vector<TrackGroup> groups =
        group_tracks(drift(), request_.grouping == Grouping::ByModule ? GroupBy::Module : GroupBy::Layer);
    grouping_ = request_.grouping.value_or(
        std::ranges::all_of(groups, &TrackGroup::is_outside) ? Grouping::Variables : Grouping::ByLayer);
    groups.push_back(ungrouped_tracks(drift(), true));
    groups.push_back(ungrouped_tracks(drift(), false));
    index_of_track_.resize(drift().tracks.size());
    for (TrackGroup& group : groups) {
        // The module of `user/embedding` is just "user", which would say too little.
        if (group.is_outside && group.tracks.size() == 1 && !group.short_names.front().ends_with(".weight")) {
            group.title = group.short_names.front();
        }
        add_group(std::move(group.title), group.tracks, group.short_names);
    }
}

void DriftGrid::add_group(std::string title, TrackSpan tracks, std::span<const std::string> names) {
    const bool is_grouped = grouping_ != Grouping::Variables;
    if (is_grouped && !tracks.empty()) {
        groups_.push_back({.title = std::move(title),
                           .first = variables_.size(),
                           .count = tracks.size(),
                           .is_group = true});
    }
    for (std::size_t member = 0; const Drift::Track* track : tracks) {
        index_of_track_[static_cast<std::size_t>(track - drift().tracks.data())] = variables_.size();
        variables_.push_back(
            {.title = is_grouped ? names[member] : track->display_name, .first = tracks_.size()});
        tracks_.push_back(track);
        ++member;
    }
}

void DriftGrid::mark_faults() {
    for (const Fault& fault :
         diagnosis() != nullptr ? std::span(diagnosis()->faults) : std::span<const Fault>()) {
        const auto mark = [&fault](DriftRow& row) {
            row.fault = row.fault != nullptr ? row.fault : &fault;
            row.culprits += row.fault == &fault ? 1U : 0U;
        };
        for (const std::string& name : fault.variables) {
            const std::optional<std::size_t> index = find(name);
            if (!index) {
                continue;
            }
            mark(variables_[*index]);
            if (!groups_.empty()) {
                mark(*(std::ranges::upper_bound(groups_, *index, {}, &DriftRow::first) - 1));
            }
        }
    }
}

void DriftGrid::measure_intervals() {
    const std::size_t count = drift().columns.size();
    length_factors_.assign(count, 1);
    std::map<std::size_t, double> lengths;
    std::vector<double> sorted;
    for (std::size_t column = 1; column < count && figure() == DriftFigure::Change; ++column) {
        if (const std::optional<Interval> interval = spacing_.between(column - 1, column)) {
            lengths[column] = interval->length;
            sorted.push_back(interval->length);
        }
    }
    std::ranges::sort(sorted);
    for (const auto& [column, length] : lengths) {
        const double usual = sorted[(sorted.size() - 1) / 2];
        if (std::abs(length - usual) > usual / 4) {
            length_factors_[column] = change_at_pace(1, usual, length);
            usual_length_ = usual;
        }
    }
}

void DriftGrid::measure(DriftRow& row) const {
    const TrackSpan tracks = tracks_of(row);
    row.frozen = static_cast<std::size_t>(std::ranges::count_if(tracks, &Drift::Track::is_frozen));
    row.cells.reserve(drift().columns.size());
    for (std::size_t column = 0; column < drift().columns.size(); ++column) {
        row.cells.push_back(cell_of(tracks, column));
    }
    row.is_slot = tracks.front()->role != Role::Weight && !tracks.front()->is_parameter &&
                  row.fault == nullptr && std::ranges::none_of(row.cells, [&row](const DriftRow::Cell& cell) {
                      return cell.not_finite > 0 || (cell.is_huge && row.frozen < row.count);
                  });
}

DriftRow::Cell DriftGrid::cell_of(TrackSpan tracks, std::size_t column) const {
    DriftRow::Cell total;
    bool is_unreadable = false;
    for (const Drift::Track* track : tracks) {
        const Drift::Cell& cell = track->cells[column];
        total.not_finite += cell.not_finite;
        total.state = std::max(total.state, cell.state);
        // A constant mask must not hide how the rest of its group moved.
        total.is_huge = total.is_huge || (cell.is_huge && (tracks.size() == 1 || !track->is_frozen()));
        is_unreadable = is_unreadable || cell.state == Drift::Cell::State::Unreadable;
    }
    total.state = is_unreadable ? Drift::Cell::State::Unreadable : total.state;
    const double change = tracks.size() == 1
                              ? tracks.front()->cells[column].change
                              : figure_of(DriftFigure::Change, tracks, column, drift(), spacing_);
    total.value =
        figure() == DriftFigure::Change ? change : figure_of(figure(), tracks, column, drift(), spacing_);
    // A weight that was frozen until now has no usual change.
    const double usual = tracks.front()->is_parameter ? usual_change(tracks, column, spacing_) : kUndefined;
    total.times_usual = static_cast<float>(usual > 0 ? std::min(change / usual, 1e30) : kUndefined);
    return total;
}

std::optional<std::size_t> DriftGrid::find(std::string_view variable) const {
    const Drift::Track* track = drift().track(variable);
    return track != nullptr
               ? std::optional(index_of_track_[static_cast<std::size_t>(track - drift().tracks.data())])
               : std::nullopt;
}

std::size_t DriftGrid::column_before(const DriftRow& row, std::size_t column) const {
    std::size_t distance = 1;
    for (const Drift::Track* track : tracks_of(row)) {
        if (track->cells[column].distance > 0) {
            distance = track->cells[column].distance;
            break;
        }
    }
    return column - std::min(column, distance);
}

std::optional<std::size_t> DriftGrid::fault_column(const DriftRow& row) const {
    return row.fault != nullptr ? drift().column_of(row.fault->first_save) : std::nullopt;
}

}  // namespace ckptscope::ui
