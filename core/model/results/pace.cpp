#include "core/model/results/pace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/model/run/trainings.h"

namespace ckptscope {

namespace {

/// Whether the saves' positions rise within each series. A stored step falls if it is a reset optimizer's.
bool have_rising_positions(const std::vector<const Save*>& saves) {
    std::map<std::string_view, double> last;
    for (const Save* save : saves) {
        if (save->pattern.empty() || !save->origin.empty()) {
            continue;
        }
        if (!save->position || (last.contains(save->pattern) && *save->position <= last[save->pattern])) {
            return false;
        }
        last[save->pattern] = *save->position;
    }
    return true;
}

bool repeats_previous_save(const Drift& drift, std::size_t column) {
    const auto differs = [column](const Drift::Track& track) {
        const Drift::Cell& cell = track.cells[column];
        return track.is_parameter && cell.is_read() &&
               (cell.state != Drift::Cell::State::Same || cell.distance != 1);
    };
    return column > 0 && drift.columns[column].failures.empty() &&
           std::ranges::none_of(drift.tracks, differs);
}

/// A norm over several tracks, which ignores undefined parts and is undefined without any.
struct NormOfParts {
    double value = kUndefined;

    void add(double part) {
        value = std::isnan(value) || std::isnan(part) ? std::fmax(value, part) : std::hypot(value, part);
    }
};

}  // namespace

SaveSpacing::SaveSpacing(const Run& run, const Drift& drift) : unit_(run.unit) {
    static const Save gone;
    for (const Drift::Column& column : drift.columns) {
        const Save* save = run.find_save_or_increment(column.save);
        saves_.push_back(save != nullptr ? save : &gone);
    }
    knows_lengths_ = have_rising_positions(saves_);
    std::optional<Time> oldest;
    for (std::size_t column = 0; column < saves_.size(); ++column) {
        const Save& save = *saves_[column];
        // Copying a run shuffles its times a little, but seldom puts a later save before all earlier ones.
        const std::optional<Time> previous = column > 0 ? saves_[column - 1]->time : std::nullopt;
        is_left_over_.push_back(save.time && (*save.time + kCopyingTime < previous ||
                                              *save.time + std::chrono::seconds(2) < oldest));
        oldest = oldest && save.time ? std::min(oldest, save.time) : save.time;
        const bool is_copy = save.pattern.empty() && repeats_previous_save(drift, column);
        originals_.push_back(is_copy ? originals_.back() : &save);
        if (is_copy || knows_lengths_) {
            positions_.push_back(is_copy ? positions_.back() : save.position.value_or(kUndefined));
        } else {
            positions_.push_back(save.pattern.empty() ? kUndefined
                                                      : static_cast<double>(save.step.value_or(column)));
        }
    }
}

std::optional<Interval> SaveSpacing::between(std::size_t from, std::size_t to) const {
    const Save& earlier = *originals_.at(from);
    const Save& later = *originals_.at(to);
    const double length = positions_[to] - positions_[from];
    const bool is_one_series =
        earlier.pattern == later.pattern || earlier.pattern.empty() || later.pattern.empty();
    // A model with other weights may reuse some names, as when a changed script saves into the same folder.
    const bool is_one_model = earlier.weight_sizes == later.weight_sizes || earlier.weight_sizes.empty() ||
                              later.weight_sizes.empty();
    if (std::isnan(length) || length <= 0 || !is_one_series || !is_one_model || is_left_over_[to] ||
        !earlier.origin.empty() || !later.origin.empty() ||
        (earlier.pattern != later.pattern && are_of_different_trainings(earlier, later))) {
        return std::nullopt;
    }
    return Interval{.from = from, .to = to, .start = positions_[from], .length = length};
}

std::optional<Interval> SaveSpacing::of(const Drift::Track& track, std::size_t column) const {
    const Drift::Cell& cell = track.cells[column];
    if (cell.distance == 0 || !std::isfinite(cell.l2) || cell.not_finite > 0 ||
        track.cells[column - cell.distance].not_finite > 0) {
        return std::nullopt;
    }
    return between(column - cell.distance, column);
}

std::string SaveSpacing::text_of(const Interval& interval) const {
    const Save& from = *originals_.at(interval.from);
    const Save& to = *originals_.at(interval.to);
    const auto is_a_step = [](const Save& save) {
        return save.step && save.position == static_cast<double>(*save.step);
    };
    return unit_ == "step" && is_a_step(from) && is_a_step(to)
               ? fmt::format("between steps {} and {}", grouped(*from.step), grouped(*to.step))
               : fmt::format("between {} and {}", from.name, to.name);
}

double change_at_pace(double l2, double other_length, double length) {
    const double ratio = length / other_length;
    return l2 * std::max(ratio, std::sqrt(ratio));
}

std::vector<TrackGroup> group_tracks(const Drift& drift, GroupBy by) {
    const std::vector<const Drift::Track*> weights = drift.parameters();
    std::vector<std::string> names;
    std::ranges::transform(weights, std::back_inserter(names), &Drift::Track::display_name);
    const Layers layers(names);
    std::vector<TrackGroup> groups;
    for (const WeightGroup& group : layers.groups(by)) {
        TrackGroup& own = groups.emplace_back(
            TrackGroup{.name = group.name, .title = group.title, .is_outside = group.is_outside});
        for (const std::size_t member : group.members) {
            own.tracks.push_back(weights[member]);
            own.short_names.push_back(by == GroupBy::Layer ? layers[member].name_in_layer : names[member]);
        }
    }
    return groups;
}

double figure_of(DriftFigure figure, TrackSpan tracks, std::size_t column, const Drift& drift,
                 const SaveSpacing& spacing) {
    NormOfParts total;
    NormOfParts divisor;
    for (const Drift::Track* track : tracks) {
        const Drift::Cell& cell = track->cells[column];
        const Drift::Track* slot =
            figure == DriftFigure::SecondMoment ? drift.track(track->second_moment) : nullptr;
        if (figure == DriftFigure::Norm) {
            total.add(cell.norm);
        } else if (slot != nullptr && slot->cells[column].is_read()) {
            total.add(slot->cells[column].norm);
            divisor.add(std::sqrt(static_cast<double>(slot->count)));
        } else if (figure == DriftFigure::Change && std::isfinite(cell.l2)) {
            total.add(cell.l2);
            // The cell's own ratio is exact where NaN has come or gone, or a table has other keys.
            divisor.add(cell.change > 0 ? cell.l2 / cell.change : track->cells[column - cell.distance].norm);
        } else if (const std::optional<Interval> interval =
                       figure == DriftFigure::UpdateSize ? spacing.of(*track, column) : std::nullopt) {
            total.add(cell.l2 / interval->length);
            divisor.add(std::sqrt(static_cast<double>(track->count)));
        }
    }
    if (figure == DriftFigure::Norm) {
        return total.value;
    }
    return divisor.value > 0 ? total.value / divisor.value : kUndefined;
}

double usual_change(TrackSpan tracks, std::size_t column, const SaveSpacing& spacing) {
    constexpr std::size_t kRecent = 5;
    NormOfParts expected;
    NormOfParts before;
    for (const Drift::Track* track : tracks) {
        const std::optional<Interval> own = spacing.of(*track, column);
        std::vector<double> changes;
        for (std::size_t earlier = column; own && earlier-- > 0 && changes.size() < kRecent;) {
            if (const std::optional<Interval> other = spacing.of(*track, earlier)) {
                changes.push_back(change_at_pace(track->cells[earlier].l2, other->length, own->length));
            }
        }
        if (!changes.empty()) {
            expected.add(median_of(std::move(changes)));
            before.add(track->cells[own->from].norm);
        }
    }
    return before.value > 0 ? expected.value / before.value : kUndefined;
}

}  // namespace ckptscope
