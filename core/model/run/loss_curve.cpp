#include "core/model/run/loss_curve.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

namespace ckptscope {
namespace {

constexpr double kWindowsInSeries = 80;

bool has_finite_value(const ScalarSeries::Point& point) {
    return std::isfinite(point.value);
}

/// Lower is likelier to be the training loss: not from an evaluation, logged often, and plainly named.
std::optional<std::tuple<bool, std::ptrdiff_t, std::size_t>> rank_as_loss(const ScalarSeries& series) {
    const std::string name = lower_case(series.name);
    const auto has = [&name](std::string_view word) { return name.find(word) != std::string::npos; };
    if ((!has("loss") && !has("cost")) || has("loss_scale")) {
        return std::nullopt;
    }
    return std::tuple(has("val") || has("test"), -std::ssize(series.points), name.size());
}

const Save* last_sound(std::span<const Save> saves) {
    const auto found = std::ranges::find_if(saves.rbegin(), saves.rend(), is_sound);
    return found == saves.rend() ? nullptr : &*found;
}

}  // namespace

const ScalarSeries* find_loss(const std::vector<ScalarSeries>& logged) {
    const ScalarSeries* best = nullptr;
    for (const ScalarSeries& series : logged) {
        if (rank_as_loss(series) && (best == nullptr || rank_as_loss(series) < rank_as_loss(*best))) {
            best = &series;
        }
    }
    return best;
}

UsualCurves UsualCurves::among(const std::vector<ScalarSeries>& logged) {
    static const RE2 evaluated(R"((?i)(val|test|dev[_/ ]).*(loss|cost)|(loss|cost).*(val|test))",
                               RE2::Latin1);
    static const RE2 gradient(R"((?i)grad.*norm|gnorm|global_norm)", RE2::Latin1);
    static const RE2 rate(R"((?i)learning.?rate|(^|[^a-z])lr($|[^a-z]))", RE2::Latin1);
    const auto named = [&logged](const RE2& pattern) {
        const ScalarSeries* best = nullptr;
        for (const ScalarSeries& series : logged) {
            if (RE2::PartialMatch(series.name, pattern) &&
                (best == nullptr || series.name.size() < best->name.size())) {
                best = &series;
            }
        }
        return best;
    };
    const ScalarSeries* loss = find_loss(logged);
    return {.train_loss = loss != nullptr && !RE2::PartialMatch(loss->name, evaluated) ? loss : nullptr,
            .eval_loss = named(evaluated),
            .gradient_norm = named(gradient),
            .learning_rate = named(rate)};
}

std::optional<ScalarSeries::Point> find_spike(const ScalarSeries& loss, double position) {
    constexpr std::ptrdiff_t kRecent = 10;
    constexpr double kRise = 1.3;
    const auto first = std::ranges::upper_bound(loss.points, position, {}, &ScalarSeries::Point::position);
    double usual = 0;
    for (auto point = first - std::min(kRecent, first - loss.points.begin()); point != first; ++point) {
        usual = std::fmax(usual, point->value);
    }
    std::optional<ScalarSeries::Point> peak;
    for (auto point = first;
         usual > 0 && point != loss.points.end() && (!peak || 2 * point->value > usual + peak->value);
         ++point) {
        if (has_finite_value(*point) && point->value > (peak ? peak->value : kRise * usual)) {
            peak = *point;
        }
    }
    return peak;
}

std::optional<ScalarSeries::Point> find_divergence(const ScalarSeries& series) {
    const auto first =
        std::ranges::find_if(series.points.rbegin(), series.points.rend(), has_finite_value).base();
    return first == series.points.end() ? std::nullopt : std::optional(*first);
}

bool is_long_enough_to_smooth(const ScalarSeries& series) {
    return static_cast<double>(series.points.size()) > kWindowsInSeries;
}

ScalarSeries smoothed(const ScalarSeries& series) {
    const double window = std::max(1.0, static_cast<double>(series.points.size()) / kWindowsInSeries);
    ScalarSeries result = series;
    double mean = 0;
    double seen = 0;
    for (ScalarSeries::Point& point : result.points) {
        seen = has_finite_value(point) ? std::min(seen + 1, window) : 0;
        if (seen > 0) {
            mean = std::lerp(mean, point.value, 1 / seen);
            point.value = mean;
        }
    }
    return result;
}

std::vector<double> save_positions(const Run& run) {
    std::vector<double> positions(run.saves.size());
    std::vector<std::size_t> known;
    for (std::size_t index = 0; index < positions.size(); ++index) {
        positions[index] = run.saves[index].position.value_or(static_cast<double>(index));
        if (run.saves[index].position) {
            known.push_back(index);
        }
    }
    const auto gap_between = [&positions](std::size_t first, std::size_t last) {
        return (positions[last] - positions[first]) / static_cast<double>(last - first);
    };
    for (std::size_t index = 0; index < positions.size() && !known.empty(); ++index) {
        const auto next = std::ranges::upper_bound(known, index);
        const std::size_t anchor = next == known.begin() ? *next : *(next - 1);
        double gap = 1;
        if (next != known.begin() && next != known.end()) {
            gap = gap_between(anchor, *next);
        } else if (known.size() > 1) {
            gap = gap_between(known.front(), known.back());
        }
        positions[index] =
            positions[anchor] + (gap * (static_cast<double>(index) - static_cast<double>(anchor)));
    }
    return positions;
}

const Save* last_sound_before(const Run& run, double position) {
    const auto found =
        std::ranges::find_if(run.saves.rbegin(), run.saves.rend(), [position](const Save& save) {
            return is_sound(save) && save.position && *save.position < position;
        });
    return found == run.saves.rend() ? nullptr : &*found;
}

const Save* nearest_sound(const Run& run, const Save& save) {
    const auto index = static_cast<std::size_t>(&save - run.saves.data());
    if (const Save* earlier = last_sound(std::span(run.saves).first(index))) {
        return earlier;
    }
    const std::span<const Save> later = std::span(run.saves).subspan(index + 1);
    const auto found = std::ranges::find_if(later, is_sound);
    return found == later.end() ? nullptr : &*found;
}

}  // namespace ckptscope
