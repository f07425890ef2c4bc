#include "ui/history/run_axis.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/model/run/loss_curve.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {

void RunAxis::fit(const Run* run, std::optional<Range> logged) {
    positions_ = run != nullptr ? save_positions(*run) : std::vector<double>();
    places_.clear();
    knots_.clear();
    is_stretched_ = false;
    if (positions_.empty()) {
        return;
    }
    is_in_steps_ =
        std::ranges::any_of(run->saves, [](const Save& save) { return save.position.has_value(); });
    auto [low, high] = std::ranges::minmax(positions_);
    if (logged && is_in_steps_) {
        low = std::min(low, logged->low);
        high = std::max(high, logged->high);
    }
    for (const Save& increment : run->increments) {
        low = std::min(low, increment.position.value_or(low));
        high = std::max(high, increment.position.value_or(high));
    }
    const double length = high > low ? high - low : std::max(1.0, std::abs(high) / 10);
    // If a column would be under half of a fair width, all narrow columns get that width.
    const double fair_gap = std::max(
        std::min(0.8 * length / static_cast<double>(positions_.size()), length / 8), std::abs(high) * 1e-9);
    is_stretched_ = std::ranges::adjacent_find(positions_, [fair_gap](double one, double next) {
                        return next - one < fair_gap / 2;
                    }) != positions_.end();
    const double least_gap = is_stretched_ ? fair_gap : fair_gap / 2;
    place_saves(least_gap);
    lead_ =
        places_.size() > 1 ? std::max(least_gap, std::min(places_[1] - places_[0], length / 8)) : least_gap;

    const Range bounds{.low = std::min(place_of(low), places_.front() - lead_),
                       .high = std::max(place_of(high), places_.back())};
    const double least_length = std::max(0.05, least_gap * 1e-4);
    std::exchange(folder_, run->folder) == run->folder ? zoom_.move_bounds(bounds, least_length)
                                                       : zoom_.set_bounds(bounds, least_length);
}

void RunAxis::place_saves(double least_gap) {
    places_ = {positions_.front()};
    knots_ = {{.position = positions_.front(), .place = positions_.front()}};
    for (const double position : std::span(positions_).subspan(1)) {
        const double gap = position - knots_.back().position;
        places_.push_back(is_stretched_ ? places_.back() + std::max(gap, least_gap) : position);
        if (gap >= 0) {
            knots_.push_back({.position = position, .place = places_.back()});
        }
    }
}

double RunAxis::interpolate(double value, double Knot::* from, double Knot::* to) const {
    if (!is_stretched_) {
        return value;
    }
    const auto next = std::ranges::lower_bound(knots_, value, {}, from);
    if (next == knots_.begin() || next == knots_.end()) {
        const Knot& end = next == knots_.begin() ? knots_.front() : knots_.back();
        return end.*to + (value - end.*from);
    }
    const Knot& before = *(next - 1);
    const Knot& after = *next;
    return std::lerp(before.*to, after.*to, (value - before.*from) / (after.*from - before.*from));
}

double RunAxis::place_of(double position) const {
    return interpolate(position, &Knot::position, &Knot::place);
}

double RunAxis::position_at(double place) const {
    return interpolate(place, &Knot::place, &Knot::position);
}

Range RunAxis::positions_in_view() const {
    return {.low = position_at(zoom_.view().low), .high = position_at(zoom_.view().high)};
}

Range RunAxis::span_of(std::size_t save) const {
    return {.low = save > 0 ? places_.at(save - 1) : places_.at(0) - lead_, .high = places_.at(save)};
}

std::size_t RunAxis::save_nearest(double place) const {
    const auto nearest =
        std::ranges::min_element(places_, {}, [place](double at) { return std::abs(at - place); });
    return static_cast<std::size_t>(nearest - places_.begin());
}

Scale RunAxis::scale(int width) const {
    const int left = std::clamp(width * 27 / 100, px(190), px(320));
    return {.values = zoom_.view(),
            .pixels = {.low = left + 0.0, .high = std::max(left + px(30), width - px(28)) + 0.0}};
}

}  // namespace ckptscope::ui
