#include "core/edit/retention.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/analysis/course.h"

namespace ckptscope {
namespace {

using Reasons = std::vector<std::vector<std::string>>;

void require_sense(const Retention& rules) {
    if (!rules.last && !rules.every && !rules.hours && !rules.best) {
        throw bad_request("there is no rule for what to keep",
                          "Give --keep-last, --keep-every, --keep-hours or --keep-best.");
    }
    if (rules.last == 0U || rules.every == 0U || (rules.best && rules.best->count == 0)) {
        throw bad_request("a rule's number must be 1 or more");
    }
    if (rules.hours && (!std::isfinite(*rules.hours) || *rules.hours < 0)) {
        throw bad_request("the hours to keep must be a number, 0 or more");
    }
}

/// A save that cannot be loaded takes nobody's place.
void keep_last(const std::vector<Save>& saves, std::uint64_t count, Reasons& reasons) {
    std::uint64_t newer = 0;
    std::uint64_t newer_and_sound = 0;
    for (std::size_t index = saves.size(); index-- > 0;) {
        if (newer < count || (is_sound(saves[index]) && newer_and_sound < count)) {
            reasons[index].push_back(count == 1 ? "the last" : fmt::format("among the last {}", count));
        }
        ++newer;
        newer_and_sound += is_sound(saves[index]) ? 1U : 0U;
    }
}

void keep_hours(const Run& run, double hours, Reasons& reasons) {
    const Save* newest = run.newest_complete();
    for (std::size_t index = 0; index < run.saves.size(); ++index) {
        const std::optional<Time> time = run.saves[index].time;
        if (!time || newest == nullptr || !newest->time) {
            reasons[index].emplace_back("its age is unknown");
        } else if (std::chrono::duration<double, std::ratio<3600>>(*newest->time - *time).count() <= hours) {
            reasons[index].push_back(fmt::format("within {:g} h of the newest", hours));
        }
    }
}

const Series& series_named(const Run& run, const std::vector<Series>& logged, const std::string& metric) {
    const auto found = std::ranges::find(logged, metric, &Series::name);
    if (found == logged.end()) {
        std::vector<std::string> names;
        std::ranges::transform(logged, std::back_inserter(names), &Series::name);
        throw Error(Error::Kind::BadRequest,
                    {.file = run.folder,
                     .cause = fmt::format("no metric \"{}\" is logged", metric),
                     .hint = names.empty() ? "The run has no log."
                                           : fmt::format("There are {}.", listed(names, 12))});
    }
    return *found;
}

/// The logged value nearest to a save, unless that is as near to the save before or after it. The first and
/// the last save reach as far outwards as inwards.
std::optional<double> metric_at(const Series& series, double position, const std::set<double>& positions) {
    const auto own = positions.find(position);
    std::optional<double> back =
        own != positions.begin() ? std::optional(position - *std::prev(own)) : std::nullopt;
    std::optional<double> ahead =
        std::next(own) != positions.end() ? std::optional(*std::next(own) - position) : back;
    back = back ? back : ahead;
    const auto later = std::ranges::lower_bound(series.points, position, {}, &Series::Point::position);
    const double to_later = later != series.points.end() ? later->position - position : HUGE_VAL;
    const double to_earlier =
        later != series.points.begin() ? position - std::prev(later)->position : HUGE_VAL;
    const bool has_earlier = 2 * to_earlier < back.value_or(HUGE_VAL);
    if (2 * to_later < ahead.value_or(HUGE_VAL) && (!has_earlier || to_later < to_earlier)) {
        return later->value;
    }
    return has_earlier ? std::optional(std::prev(later)->value) : std::nullopt;
}

void keep_best(const Run& run, const Retention::Best& rule, const Series& series, Reasons& reasons) {
    std::set<double> positions;
    for (const Save& save : run.saves) {
        if (save.position) {
            positions.insert(*save.position);
        }
    }
    std::vector<std::pair<double, std::size_t>> ranked;
    for (std::size_t index = run.saves.size(); index-- > 0;) {
        const Save& save = run.saves[index];
        const std::optional<double> value =
            save.position ? metric_at(series, *save.position, positions) : std::nullopt;
        if (!value) {
            reasons[index].push_back(fmt::format("its {} is unknown", series.name));
        } else if (std::isfinite(*value) && is_sound(save)) {
            ranked.emplace_back(*value, index);
        }
    }
    std::ranges::stable_sort(
        ranked, {}, [&rule](const auto& entry) { return rule.is_highest ? -entry.first : entry.first; });
    for (const auto& [value, index] :
         std::span(ranked).first(std::min<std::size_t>(ranked.size(), rule.count))) {
        reasons[index].push_back(fmt::format(
            "{} by {} ({:.4g})", rule.count == 1 ? "the best" : fmt::format("among the best {}", rule.count),
            series.name, value));
    }
}

}  // namespace

std::vector<Verdict> apply_retention(const Run& run, const Retention& rules,
                                     const std::vector<Series>& logged,
                                     const std::multimap<std::string, std::string>& spared) {
    require_sense(rules);
    Run present = run;
    std::erase_if(present.saves, [](const Save& save) { return save.state == SaveState::Missing; });
    Reasons reasons(present.saves.size());
    if (rules.last) {
        keep_last(present.saves, *rules.last, reasons);
    }
    if (rules.hours) {
        keep_hours(present, *rules.hours, reasons);
    }
    if (rules.best) {
        keep_best(present, *rules.best, series_named(run, logged, rules.best->metric), reasons);
    }
    std::vector<Verdict> verdicts;
    for (std::size_t index = 0; index < reasons.size(); ++index) {
        const Save& save = present.saves[index];
        std::vector<std::string>& why = reasons[index];
        if (!save.worth.empty()) {
            why.push_back(save.worth);
        } else if (!save.step && (!save.is_placed_by_name || rules.every || rules.best)) {
            why.emplace_back("its name has no step to judge it by");
        } else if (rules.every && *save.step % *rules.every == 0) {
            why.push_back(fmt::format("its {} is a multiple of {}", run.unit, grouped(*rules.every)));
        }
        for (auto [each, end] = spared.equal_range(save.name); each != end; ++each) {
            why.push_back(each->second);
        }
        verdicts.push_back({.save = save.name,
                            .stays = !why.empty(),
                            .reason = why.empty() ? "no rule keeps it" : fmt::to_string(fmt::join(why, "; ")),
                            .bytes = save.bytes});
    }
    return verdicts;
}

std::optional<std::string> disorder_in(const Run& run) {
    constexpr std::chrono::seconds kSlack{2};  // A copy gives all files nearly the same time, in any order.
    const Save* latest = nullptr;
    for (const Save& save : run.saves) {
        if (!save.time || !save.step || save.state == SaveState::Missing) {
            continue;
        }
        if (latest != nullptr && *save.time + kSlack < *latest->time) {
            return fmt::format(
                "Steps and times disagree: {} was written before {}. The rules go by step, so the latest "
                "work may go.",
                save.name, latest->name);
        }
        latest = latest == nullptr || save.time > latest->time ? &save : latest;
    }
    return std::nullopt;
}

}  // namespace ckptscope
