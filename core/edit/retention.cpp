#include "core/edit/retention.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>
#include <set>

#include "core/analysis/course.h"

namespace ckptscope {
namespace {

/// By the save's name.
using Reasons = std::map<std::string, std::vector<std::string>>;

constexpr std::string_view kDigits = "0123456789";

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
void keep_last(const std::vector<Save>& saves, std::uint64_t count, std::string_view ending,
               Reasons& reasons) {
    std::uint64_t newer = 0;
    std::uint64_t newer_and_sound = 0;
    for (const Save& save : saves | std::views::reverse) {
        if (newer < count || (is_sound(save) && newer_and_sound < count)) {
            reasons[save.name].push_back(count == 1 ? fmt::format("the newest{}", ending)
                                                    : fmt::format("among the last {}{}", count, ending));
        }
        ++newer;
        newer_and_sound += is_sound(save) ? 1U : 0U;
    }
}

void keep_hours(const Run& run, double hours, Reasons& reasons) {
    const Save* newest = run.newest_complete();
    for (const Save& save : run.saves) {
        if (!save.time || newest == nullptr || !newest->time) {
            reasons[save.name].emplace_back("its age is unknown");
        } else if (std::chrono::duration<double, std::ratio<3600>>(*newest->time - *save.time).count() <=
                   hours) {
            reasons[save.name].push_back(fmt::format("within {:g} h of the newest", hours));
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

void keep_best(const std::vector<Save>& saves, const Retention::Best& rule, const Series& series,
               Reasons& reasons) {
    std::set<double> positions;
    for (const Save& save : saves) {
        if (save.position) {
            positions.insert(*save.position);
        }
    }
    std::vector<std::pair<double, std::string>> ranked;
    for (const Save& save : saves | std::views::reverse) {
        const std::optional<double> value =
            save.position ? metric_at(series, *save.position, positions) : std::nullopt;
        if (!value) {
            reasons[save.name].push_back(fmt::format("its {} is unknown", series.name));
        } else if (std::isfinite(*value) && is_sound(save)) {
            ranked.emplace_back(*value, save.name);
        }
    }
    std::ranges::stable_sort(
        ranked, {}, [&rule](const auto& entry) { return rule.is_highest ? -entry.first : entry.first; });
    for (const auto& [value, name] :
         std::span(ranked).first(std::min<std::size_t>(ranked.size(), rule.count))) {
        reasons[name].push_back(fmt::format(
            "{} by {} ({:.4g})", rule.count == 1 ? "the best" : fmt::format("among the best {}", rule.count),
            series.name, value));
    }
}

/// Why a save stays although nothing else keeps it. Empty if it goes.
std::string last_resort_of(const Run& run, const Save& save, const Retention& rules) {
    if (!save.worth.empty()) {
        return save.worth;
    }
    if (!save.step && (!save.is_placed_by_name || rules.every || rules.best)) {
        return "its name has no step";
    }
    return &save == run.newest_complete() ? "the newest complete save" : "";
}

}  // namespace

std::string_view stem_of(const Save& save) {
    const std::string_view start = std::string_view(save.name).substr(0, save.name.find_first_of(kDigits));
    return start.substr(0, start.find_last_not_of("-_.") + 1);
}

std::vector<std::vector<Save>> by_series(const std::vector<Save>& saves) {
    std::map<std::string_view, std::size_t> places;
    for (const Save& save : saves | std::views::reverse) {
        if (is_sound(save) && (save.step || save.is_placed_by_name) &&
            save.name.find_first_of(kDigits) != std::string::npos) {
            places.try_emplace(stem_of(save), places.size());
        }
    }
    std::vector<std::vector<Save>> series(std::max<std::size_t>(places.size(), 1));
    for (const Save& save : saves) {
        const auto place = places.find(stem_of(save));
        series[place != places.end() ? place->second : 0].push_back(save);
    }
    return series;
}

std::vector<Verdict> apply_retention(const Run& run, const Retention& rules,
                                     const std::vector<Series>& logged,
                                     const std::multimap<std::string, std::string>& spared) {
    require_sense(rules);
    Run present = run;
    std::erase_if(present.saves, [](const Save& save) { return save.state == SaveState::Missing; });
    Reasons reasons;
    const std::vector<std::vector<Save>> all_series = by_series(present.saves);
    for (const std::vector<Save>& series : all_series) {
        if (rules.last) {
            keep_last(series, *rules.last, all_series.size() > 1 ? " of its series" : "", reasons);
        }
        if (rules.best) {
            keep_best(series, *rules.best, series_named(run, logged, rules.best->metric), reasons);
        }
    }
    if (rules.hours) {
        keep_hours(present, *rules.hours, reasons);
    }
    std::vector<Verdict> verdicts;
    for (const Save& save : present.saves) {
        std::vector<std::string>& why = reasons[save.name];
        if (rules.every && save.step && *save.step % *rules.every == 0) {
            why.push_back(fmt::format("its {} is a multiple of {}", run.unit, grouped(*rules.every)));
        }
        for (auto [each, end] = spared.equal_range(save.name); each != end; ++each) {
            why.push_back(each->second);
        }
        if (std::string reason = why.empty() ? last_resort_of(present, save, rules) : ""; !reason.empty()) {
            why.push_back(std::move(reason));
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
