#include "core/edit/retention/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ckptscope {
namespace {

const ScalarSeries& series_named(const Run& run, const RunLog& log, const std::string& metric) {
    const auto found = std::ranges::find(log.series, metric, &ScalarSeries::name);
    if (found != log.series.end()) {
        return *found;
    }
    if (log.series.empty() && !log.findings.empty()) {
        throw Error(Error::Kind::BadRequest, log.findings.front());
    }
    std::vector<std::string> names;
    std::ranges::transform(log.series, std::back_inserter(names), &ScalarSeries::name);
    throw bad_request_for(
        run.folder, fmt::format("no metric \"{}\" is logged", metric),
        names.empty() ? "The run has no logged metrics." : fmt::format("There are {}.", listed(names, 12)));
}

Error log_mismatch(const Run& run, std::string_view why) {
    return bad_request_for(run.folder, fmt::format("the log cannot be matched to the saves, because {}", why),
                           "Pin the saves that you want, and prune by another rule.");
}

/// A log covers one training, and does not record which one.
void require_one_training(const Run& run, const std::vector<SaveSeries>& all) {
    for (const SaveSeries& one : all) {
        for (const SaveSeries& other : all) {
            if (&one < &other &&
                (one[0].pattern == other[0].pattern || are_of_different_trainings(one[0], other[0]))) {
                throw log_mismatch(run, fmt::format("{} and {} seem to be from different trainings",
                                                    one.back().name, other.back().name));
            }
        }
    }
}

/// The logged value nearest to a save, unless it is as near to the previous or next save. The first and last
/// saves use the distance to their only neighbour on both sides.
std::optional<double> metric_at(const ScalarSeries& series, double position,
                                const std::set<double>& positions) {
    const auto own = positions.find(position);
    std::optional<double> back =
        own != positions.begin() ? std::optional(position - *std::prev(own)) : std::nullopt;
    std::optional<double> ahead =
        std::next(own) != positions.end() ? std::optional(*std::next(own) - position) : back;
    back = back ? back : ahead;
    const auto later = std::ranges::lower_bound(series.points, position, {}, &ScalarSeries::Point::position);
    const double to_later = later != series.points.end() ? later->position - position : HUGE_VAL;
    const double to_earlier =
        later != series.points.begin() ? position - std::prev(later)->position : HUGE_VAL;
    const bool has_earlier = 2 * to_earlier < back.value_or(HUGE_VAL);
    if (2 * to_later < ahead.value_or(HUGE_VAL) && (!has_earlier || to_later < to_earlier)) {
        return later->value;
    }
    return has_earlier ? std::optional(std::prev(later)->value) : std::nullopt;
}

}  // namespace

std::map<std::string, double> metric_of_saves(const Run& run, const std::vector<SaveSeries>& all,
                                              const RunLog& log, const std::string& metric) {
    const ScalarSeries& logged = series_named(run, log, metric);
    require_one_training(run, all);
    std::map<std::string, double> values;
    for (const SaveSeries& series : all) {
        std::set<double> positions;
        for (const Save& save : series) {
            if (save.position) {
                positions.insert(*save.position);
            }
        }
        const bool has_stored_steps =
            std::ranges::any_of(series, [](const Save& save) { return save.stored_step.has_value(); });
        if (!has_stored_steps &&
            (positions.empty() || logged.points.back().position > 2 * (*positions.rbegin() + 1))) {
            throw log_mismatch(run, "they store no step, and their names count something else");
        }
        for (const Save& save : series) {
            if (const std::optional<double> value =
                    save.position ? metric_at(logged, *save.position, positions) : std::nullopt) {
                values.emplace(save.name, *value);
            }
        }
    }
    return values;
}

}  // namespace ckptscope
