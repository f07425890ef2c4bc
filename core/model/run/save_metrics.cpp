#include "core/model/run/save_metrics.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "core/model/run/loss_curve.h"
#include "core/model/run/trainings.h"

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

struct Candidate {
    /// Lower is better suited.
    std::tuple<bool, bool, bool, std::size_t> rank;
    bool is_highest = false;
};

bool names_a_loss(std::string_view name) {
    static const RE2 loss(R"((?i)loss|cost)", RE2::Latin1);
    return RE2::PartialMatch(name, loss);
}

std::optional<Candidate> candidate_of(std::string_view name) {
    static const RE2 evaluated(R"((?i)(?:^|[^a-z])(?:e?val(?:id(?:ation)?|uation)?|dev|test)(?:$|[^a-z]))",
                               RE2::Latin1);
    static const RE2 tested(R"((?i)(?:^|[^a-z])test)", RE2::Latin1);
    static const RE2 other(R"((?i)train|loss_scale|baseline|_step$|std|per_second|runtime|(?:^|[^a-z])best)",
                           RE2::Latin1);
    const auto has = [name](const RE2& words) { return RE2::PartialMatch(name, words); };
    const bool is_a_loss = names_a_loss(name);
    const std::optional<bool> is_highest = is_better_when_higher(name);
    if (has(other) || !is_highest || (is_a_loss && !has(evaluated))) {
        return std::nullopt;
    }
    return Candidate{.rank = {!has(evaluated), has(tested), is_a_loss, name.size()},
                     .is_highest = *is_highest};
}

RunMetric measured_by(const Run& run, const std::vector<SaveSeries>& all, const RunLog& log,
                      const ScalarSeries& series, bool is_highest) {
    RunMetric metric{.name = series.name, .is_highest = is_highest};
    const auto take_if_best = [&metric](double value) {
        const bool is_best =
            std::isfinite(value) &&
            (!metric.best || (metric.is_highest ? value >= metric.best : value <= metric.best));
        if (is_best) {
            metric.best = value;
        }
        return is_best;
    };
    try {
        metric.values = metric_of_saves(run, all, log, series.name);
    } catch (const Error&) {
        // Ignored: the log's own best value is still worth showing.
    }
    for (const Save& save : run.saves) {
        const auto value = metric.values.find(save.name);
        if (value != metric.values.end() && is_sound(save) && !save.has_not_finite &&
            take_if_best(value->second)) {
            metric.best_save = save.name;
        }
    }
    if (!metric.best) {
        std::ranges::for_each(series.points, take_if_best, &ScalarSeries::Point::value);
    }
    return metric;
}

}  // namespace

std::optional<bool> is_better_when_higher(std::string_view metric) {
    static const RE2 error(
        R"((?i)(?:^|[^a-z])(?:[wc]er|r?mse|mae|nll|fid|ppl|perplexity|err(?:or)?)(?:$|[^a-z]))", RE2::Latin1);
    static const RE2 score(
        R"((?i)(?:^|[^a-z])(?:acc(?:uracy)?|f1|g?auc|auroc|m?iou|map|dice|bleu|rouge[a-z]*|ndcg|mrr|psnr|ssim|)"
        R"(recall|precision|exact_match|pearsonr?|spearmanr?|matthews|top[_-]?[15])(?:$|[^a-z]))",
        RE2::Latin1);
    if (names_a_loss(metric) || RE2::PartialMatch(metric, error)) {
        return false;
    }
    return RE2::PartialMatch(metric, score) ? std::optional(true) : std::nullopt;
}

bool is_named_as_a_metric(std::string_view name) {
    return candidate_of(name).has_value();
}

std::optional<RunMetric> RunMetric::of(const Run& run, const RunLog& log) {
    std::vector<std::pair<Candidate, const ScalarSeries*>> candidates;
    for (const ScalarSeries& series : log.series) {
        if (const std::optional<Candidate> candidate = candidate_of(series.name);
            candidate && !series.points.empty()) {
            candidates.emplace_back(*candidate, &series);
        }
    }
    std::ranges::stable_sort(candidates, {}, [](const auto& each) { return each.first.rank; });
    const std::vector<SaveSeries> all = series_among(run.saves, {});
    const auto named = std::ranges::find_if(run.saves, &Save::is_best);
    if (candidates.empty()) {
        return std::nullopt;
    }
    RunMetric likeliest =
        measured_by(run, all, log, *candidates.front().second, candidates.front().first.is_highest);
    if (named == run.saves.end()) {
        return likeliest;
    }
    // A trainer can be told that the other way is better.
    for (const bool is_reversed : {false, true}) {
        for (const auto& [candidate, series] : candidates) {
            RunMetric metric = measured_by(run, all, log, *series, candidate.is_highest != is_reversed);
            if (const auto own = metric.values.find(named->name);
                own != metric.values.end() && own->second == metric.best) {
                metric.best_save = named->name;
                return metric;
            }
        }
    }
    likeliest.best_save = named->name;
    likeliest.best.reset();
    return likeliest;
}

std::string RunMetric::title() const {
    static const RE2 split_name(R"((?i)^(?:e?val(?:id(?:ation)?)?|dev)[_/ .-]+)", RE2::Latin1);
    static const RE2 letters(R"((?i)f1|g?auc|auroc|[wc]er|r?mse|mae|nll|fid|bleu|ndcg|mrr|psnr|ssim)",
                             RE2::Latin1);
    std::string text = name;
    if (lower_case(name).find("loss") == std::string::npos) {
        RE2::Replace(&text, split_name, "");
    }
    const bool is_short_form = RE2::FullMatch(text, letters);
    for (char& each : text) {
        each = is_short_form ? static_cast<char>(std::toupper(static_cast<unsigned char>(each))) : each;
        each = each == '_' || each == '/' ? ' ' : each;
    }
    return text;
}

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
