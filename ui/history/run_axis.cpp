#include "ui/history/run_axis.h"

#include <algorithm>
#include <cmath>

#include "core/model/run/loss_curve.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {

void RunAxis::fit(const Run* run, const ScalarSeries* series) {
    positions_ = run != nullptr ? save_positions(*run) : std::vector<double>();
    if (positions_.empty()) {
        return;
    }
    is_in_steps_ =
        std::ranges::any_of(run->saves, [](const Save& save) { return save.position.has_value(); });
    auto [low, high] = std::ranges::minmax(positions_);
    usual_gap_ = high > low ? (high - low) / static_cast<double>(positions_.size() - 1)
                            : std::max(1.0, std::abs(high) / 10);
    const double margin = std::max({usual_gap_ / 2, (high - low) / 40, std::abs(high) * 1e-9});
    Range bounds{.low = low - margin, .high = high + margin};
    for (const Save& increment : run->increments) {
        bounds = {.low = std::min(bounds.low, increment.position.value_or(low) - (margin / 4)),
                  .high = std::max(bounds.high, increment.position.value_or(high) + (margin / 4))};
    }
    if (series != nullptr && is_in_steps_ && !series->points.empty()) {
        bounds = {.low = std::min(bounds.low, series->points.front().position),
                  .high = std::max(bounds.high, series->points.back().position)};
    }
    const double least_length = std::max(0.05, margin * 1e-4);
    std::exchange(folder_, run->folder) == run->folder ? zoom_.move_bounds(bounds, least_length)
                                                       : zoom_.set_bounds(bounds, least_length);
}

Range RunAxis::span_of(std::size_t save) const {
    const double here = positions_.at(save);
    const double before = save > 0 ? here - positions_[save - 1] : usual_gap_;
    const double after = save + 1 < positions_.size() ? positions_[save + 1] - here : usual_gap_;
    return {.low = here - (std::abs(before) / 2), .high = here + (std::abs(after) / 2)};
}

std::size_t RunAxis::save_nearest(double position) const {
    const auto nearest =
        std::ranges::min_element(positions_, {}, [position](double at) { return std::abs(at - position); });
    return static_cast<std::size_t>(nearest - positions_.begin());
}

Scale RunAxis::scale(int width) const {
    return {.values = zoom_.view(),
            .pixels = {.low = px(272) + 0.0, .high = std::max(px(300), width - px(16)) + 0.0}};
}

}  // namespace ckptscope::ui
