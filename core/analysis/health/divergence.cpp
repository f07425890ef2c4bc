#include "core/analysis/health/divergence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ckptscope {

namespace {

/// How one weight's change over an interval compares with its own past.
struct Jump {
    const Drift::Track* weight = nullptr;
    Interval interval;
    double relative_l2 = 0;
    /// The change divided by what the weight's fastest recent pace, and its fastest pace ever, would give.
    double over_recent = 0;
    double over_fastest = 0;
    /// By how much a linear warm-up could have raised the learning rate since the previous interval.
    double warm_up = 1;
    std::size_t earlier_intervals = 0;
    /// The intervals' lengths are known, and go back to early training, when a schedule is at its peak.
    bool knows_peak_pace = false;
};

/// What one weight's movements so far lead one to expect.
class PaceRecord {
public:
    /// Nullopt until the weight has a pace.
    std::optional<Jump> jump_of(const Drift::Track& weight, const Movement& now, bool knows_lengths) const {
        if (recent_.empty() || now.l2 == 0 || now.norm_before == 0) {
            return std::nullopt;
        }
        const double length = now.interval.length;
        const auto middle = [](const Interval& interval) { return interval.start + (interval.length / 2); };
        double recent = 0;
        for (const Movement& past : recent_) {
            recent = std::max(recent, change_at_pace(past.l2, past.interval.length, length));
        }
        return Jump{
            .weight = &weight,
            .interval = now.interval,
            .relative_l2 = now.l2 / now.norm_before,
            .over_recent = now.l2 / recent,
            .over_fastest = now.l2 / std::max(most_by_length_ * length, most_by_root_ * std::sqrt(length)),
            .warm_up = std::max(1.0, middle(now.interval) / middle(recent_.back().interval)),
            .earlier_intervals = recent_.size(),
            .knows_peak_pace =
                knows_lengths && oldest_.start <= std::max(oldest_.length, 0.35 * now.interval.start)};
    }

    void add(const Movement& movement) {
        constexpr std::size_t kRecent = 3;
        // A weight that was frozen or only decayed has no pace of its own yet.
        constexpr double kLeastChange = 1e-5;
        oldest_ = oldest_.length > 0 ? oldest_ : movement.interval;
        if (movement.orthogonal_l2 > kLeastChange * movement.norm) {
            most_by_length_ = std::max(most_by_length_, movement.l2 / movement.interval.length);
            most_by_root_ = std::max(most_by_root_, movement.l2 / std::sqrt(movement.interval.length));
            recent_.push_back(movement);
            recent_.erase(recent_.begin(),
                          recent_.end() - static_cast<std::ptrdiff_t>(std::min(kRecent, recent_.size())));
        }
    }

private:
    Interval oldest_;
    std::vector<Movement> recent_;
    /// The fastest pace ever, in the two scalings of `change_at_pace`.
    double most_by_length_ = 0;
    double most_by_root_ = 0;
};

/// The jumps of one interval. A schedule changes the pace of all weights together, so the calmer quarter of
/// them shows its effect.
class IntervalJumps {
public:
    explicit IntervalJumps(std::vector<Jump> jumps)
        : jumps_(std::move(jumps)),
          calm_{.relative_l2 = lower_quartile(&Jump::relative_l2),
                .over_recent = lower_quartile(&Jump::over_recent),
                .over_fastest = lower_quartile(&Jump::over_fastest)} {}

    /// Those that neither a schedule nor noise explains, worst first.
    std::vector<Jump> unexplained() const {
        if (std::ranges::none_of(jumps_, std::bind_front(&IntervalJumps::is_evident, this))) {
            return {};
        }
        std::vector<Jump> jumps = jumps_;
        std::ranges::sort(jumps, std::greater(), [](const Jump& jump) {
            return std::pair(Evidence::is_telling(*jump.weight), jump.over_recent);
        });
        // The other weights react to the culprits, but far less.
        const double least =
            std::max(2.0, std::sqrt(jumps.front().over_recent * std::min(calm_.over_recent, 2.0)));
        std::erase_if(jumps, [least](const Jump& jump) { return jump.over_recent < least; });
        return jumps;
    }

    /// This interval, if the culprits of the next had already sped up in it, as when a fault begins near its
    /// end.
    std::optional<Interval> if_foreshadows(const std::vector<const Drift::Track*>& culprits) const {
        const std::set<const Drift::Track*> wanted(culprits.begin(), culprits.end());
        std::vector<double> own;
        std::vector<double> others;
        for (const Jump& jump : jumps_) {
            if (Evidence::is_telling(*jump.weight)) {
                (wanted.contains(jump.weight) ? own : others).push_back(jump.over_recent);
            }
        }
        const bool has_peers = others.size() > 1 && 4 * others.size() >= own.size();
        const double expected =
            has_peers ? std::max(0.6, median_of(std::move(others))) : jumps_.front().warm_up;
        return median_of(std::move(own)) > 1.8 * expected ? std::optional(jumps_.front().interval)
                                                          : std::nullopt;
    }

private:
    double lower_quartile(double Jump::* figure) const {
        std::vector<double> figures;
        for (const Jump& jump : jumps_) {
            if (Evidence::is_telling(*jump.weight)) {
                figures.push_back(jump.*figure);
            }
        }
        std::ranges::sort(figures);
        return figures.empty() ? kUndefined : figures[(figures.size() - 1) / 4];
    }

    bool is_evident(const Jump& jump) const {
        const double margin = jump.earlier_intervals < 2 ? 2 : 1;
        // After a model has converged, Adam's steps flare up and die down again without harm.
        const bool had_converged = jump.over_recent > 20 * jump.over_fastest;
        const bool stands_out = !had_converged &&
                                jump.over_recent > margin * std::max(3.5, 5 * calm_.over_recent) &&
                                jump.over_fastest > margin * std::max(1.0, 4 * calm_.over_fastest) &&
                                jump.relative_l2 > 2 * calm_.relative_l2;
        // Otherwise a warm restart or a long interval could explain it, unless it has rewritten the weight.
        const double least_change = jump.knows_peak_pace ? 0.05 : 1;
        const bool is_violent = jump.over_recent > 6 * margin * jump.warm_up &&
                                jump.over_fastest > 4 * margin * jump.warm_up &&
                                jump.relative_l2 > least_change;
        return Evidence::is_telling(*jump.weight) && (stands_out || is_violent);
    }

    std::vector<Jump> jumps_;
    Jump calm_;
};

Onset divergence_at(const Interval& interval, std::vector<std::string> variables, std::string label,
                    std::string message) {
    return {.fault = {.kind = Fault::Kind::Divergence,
                      .variables = std::move(variables),
                      .message = std::move(message),
                      .label = std::move(label)},
            .column = interval.to,
            .before = interval.from};
}

std::map<std::size_t, std::vector<Jump>> jumps_by_column(const Evidence& evidence, std::size_t first) {
    std::map<std::size_t, std::vector<Jump>> by_column;
    for (const Drift::Track* weight : evidence.weights()) {
        // The keys of a table, and so its pace, change with the data.
        if (!weight->keys.empty()) {
            continue;
        }
        PaceRecord record;
        std::size_t start = 0;
        for (const Movement& movement : evidence.movements_of(*weight, first)) {
            const std::size_t own_start = evidence.start_of_training(movement.interval.to);
            if (std::exchange(start, own_start) != own_start) {
                record = {};
            }
            if (const std::optional<Jump> jump =
                    record.jump_of(*weight, movement, evidence.spacing().knows_lengths())) {
                by_column[movement.interval.to].push_back(*jump);
            }
            record.add(movement);
        }
    }
    return by_column;
}

std::optional<Onset> first_jump(const Evidence& evidence, std::size_t first) {
    const std::map<std::size_t, std::vector<Jump>> by_column = jumps_by_column(evidence, first);
    for (const auto& [column, all] : by_column) {
        const std::vector<Jump> jumps = IntervalJumps(all).unexplained();
        if (jumps.empty()) {
            continue;
        }
        std::vector<const Drift::Track*> culprits;
        std::ranges::transform(jumps, std::back_inserter(culprits), &Jump::weight);
        std::vector<const Drift::Track*> matrices = culprits;
        std::erase_if(matrices, [](const Drift::Track* weight) { return !Evidence::is_telling(*weight); });
        const Interval& interval = jumps.front().interval;
        const double times =
            figure_of(DriftFigure::Change, matrices, column, evidence.drift(), evidence.spacing()) /
            usual_change(matrices, column, evidence.spacing());
        const auto previous = by_column.find(interval.from);
        const std::optional<Interval> earlier = previous != by_column.end()
                                                    ? IntervalJumps(previous->second).if_foreshadows(matrices)
                                                    : std::nullopt;
        return divergence_at(
            earlier.value_or(interval), evidence.names_of(culprits), "weights jumped",
            fmt::format("{} moved about {} times as far as usual {}{}.", evidence.subject_for(matrices),
                        approximately(std::isfinite(times) ? times : jumps.front().over_recent),
                        evidence.spacing().text_of(interval),
                        earlier ? ", after speeding up in the interval before" : ""));
    }
    return std::nullopt;
}

struct Growth {
    const Drift::Track* weight = nullptr;
    /// The first interval of the growth.
    Interval interval;
    double factor = 1;
};

/// Growth by rescaling that lasts to the weight's last save and does not fade. Healthy growth slows down.
std::optional<Growth> growth_of(const Drift::Track& weight, const std::vector<Movement>& movements) {
    const auto rate_of = [](const Movement& each) {
        return std::log(each.norm / each.norm_before) / each.interval.length;
    };
    const auto is_rescaled = [&](const Movement& each) {
        return each.norm_before > 0 && rate_of(each) > 0 && each.orthogonal_l2 < 0.6 * each.l2;
    };
    if (movements.empty() || !is_rescaled(movements.back())) {
        return std::nullopt;
    }
    const double rate = rate_of(movements.back());
    std::size_t start = movements.size() - 1;
    while (start > 0 && rate_of(movements[start - 1]) > rate / 3) {
        --start;
    }
    const std::span<const Movement> growing = std::span(movements).subspan(start);
    const double factor = growing.back().norm / growing.front().norm_before;
    const bool fades =
        std::ranges::any_of(growing, [&](const Movement& each) { return rate_of(each) > 1.5 * rate; });
    const auto rescaled = static_cast<std::size_t>(std::ranges::count_if(growing, is_rescaled));
    // A weight that has grown like this before may only be following a schedule that restarts.
    const bool has_grown_before = std::ranges::any_of(
        std::span(movements).first(start), [&](const Movement& each) { return rate_of(each) > rate / 2; });
    const bool is_pure = growing.back().orthogonal_l2 < 0.25 * growing.back().l2;
    // Growth from the first save on needs longer to be told from early training.
    if (fades || factor < (has_grown_before && !is_pure ? 4 : 1.5) || rescaled < (start > 0 ? 3U : 6U) ||
        rescaled + 1 < growing.size()) {
        return std::nullopt;
    }
    return Growth{.weight = &weight, .interval = growing.front().interval, .factor = factor};
}

std::optional<Onset> first_growth(const Evidence& evidence, std::size_t first) {
    const std::size_t start = std::max(first, evidence.last_start());
    std::vector<Growth> growths;
    for (const Drift::Track* weight : evidence.weights()) {
        if (const std::optional<Growth> growth =
                Evidence::is_telling(*weight) && weight->keys.empty()
                    ? growth_of(*weight, evidence.movements_of(*weight, start))
                    : std::nullopt) {
            growths.push_back(*growth);
        }
    }
    if (growths.empty()) {
        return std::nullopt;
    }
    std::ranges::sort(growths, std::greater(), &Growth::factor);
    std::vector<const Drift::Track*> culprits;
    std::ranges::transform(growths, std::back_inserter(culprits), &Growth::weight);
    const Interval& interval = growths.front().interval;
    return divergence_at(
        interval, evidence.names_of(culprits), "norm grows",
        fmt::format("{} began to grow {}, and the norm has risen {}-fold since without slowing.",
                    evidence.subject_for(culprits), evidence.spacing().text_of(interval),
                    approximately(growths.front().factor)));
}

/// Absurdly large values that last until the first NaN or the newest save. A mask's constants do not count.
std::optional<Onset> first_huge_values(const Evidence& evidence, std::size_t first) {
    const Drift& drift = evidence.drift();
    const auto nan =
        std::ranges::find_if(std::span(drift.columns).subspan(first), &Drift::Column::has_not_finite);
    std::optional<Onset> onset;
    for (std::size_t column =
             first + static_cast<std::size_t>(nan - std::span(drift.columns).subspan(first).begin());
         column-- > first;) {
        std::vector<const Drift::Track*> hit;
        for (const Drift::Track& track : drift.tracks) {
            if (track.cells[column].is_huge && track.role != Role::Bookkeeping && !track.is_frozen() &&
                (track.is_parameter || drift.columns.size() > 1)) {
                hit.push_back(&track);
            }
        }
        if (hit.empty()) {
            break;
        }
        std::ranges::stable_sort(hit, {}, &Drift::Track::role);
        std::vector<std::string> stored;
        std::vector<std::string> names;
        std::ranges::transform(hit, std::back_inserter(stored), &Drift::Track::name);
        std::ranges::transform(hit, std::back_inserter(names), &Drift::Track::display_name);
        onset = divergence_at({.to = column}, std::move(stored), "huge values",
                              fmt::format("Absurdly large values appear in {}, in {}.",
                                          drift.columns[column].save, listed(names, 2)));
        onset->before = column > 0 ? std::optional(column - 1) : std::nullopt;
    }
    return onset;
}

}  // namespace

std::optional<Onset> find_diverging_weights(const Evidence& evidence, std::size_t first) {
    std::optional<Onset> earliest;
    for (const auto find : {first_growth, first_jump, first_huge_values}) {
        if (std::optional<Onset> onset = find(evidence, first);
            onset && (!earliest || onset->column < earliest->column)) {
            earliest = std::move(onset);
        }
    }
    return earliest;
}

}  // namespace ckptscope
