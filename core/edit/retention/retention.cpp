#include "core/edit/retention/retention.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/edit/plan/guards.h"
#include "core/edit/plan/links.h"
#include "core/edit/retention/save_health.h"
#include "core/edit/retention/series.h"
#include "core/model/run/loss_curve.h"
#include "core/model/run/save_metrics.h"

namespace ckptscope {
namespace {

void validate_rules(const RetentionRules& rules) {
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

bool is_to_be_written(const Save& save) {
    return !save.time && save.state == SaveState::Complete;
}

/// The newest of the sound saves with the best value. Null if none has one.
const Save* best_of(const SaveSeries& series, const RunMetric& metric) {
    const Save* best = nullptr;
    double least = HUGE_VAL;
    for (const Save& save : series) {
        const auto found = metric.values.find(save.name);
        const double value = found != metric.values.end() ? found->second : HUGE_VAL;
        if (const double cost = metric.is_highest ? -value : value;
            std::isfinite(cost) && is_sound(save) && cost <= least) {
            least = cost;
            best = &save;
        }
    }
    return best;
}

/// Collects the reasons why saves stay.
class RetentionJudge {
public:
    RetentionJudge(const EditTarget& target, const std::vector<Save>& saves, JobContext& job)
        : target_(&target), saves_(&saves), job_(&job) {}

    /// `--keep-last N` counts only saves that can be loaded.
    void keep_last(const SaveSeries& series, std::uint64_t count, std::string_view ending) {
        std::uint64_t newer = 0;
        std::uint64_t newer_and_sound = 0;
        for (const Save& save : series | std::views::reverse) {
            if (newer < count || (is_sound(save) && newer_and_sound < count)) {
                keep(save, count == 1 ? fmt::format("the newest{}", ending)
                                      : fmt::format("among the last {}{}", count, ending));
            }
            ++newer;
            newer_and_sound += is_sound(save) ? 1U : 0U;
        }
    }

    void keep_named(const std::map<std::string, std::string>& reasons) {
        for (const auto& [name, reason] : reasons) {
            const auto save = std::ranges::find(*saves_, name, &Save::name);
            if (save == saves_->end()) {
                throw bad_request_for(target_->run.folder,
                                      fmt::format("there is no save \"{}\" to keep", name),
                                      "Give its name, as `history` lists it.");
            }
            keep(*save, reason);
        }
    }

    void keep_every(const SaveSeries& series, std::uint64_t period) {
        for (const Save& save : series) {
            if (!save.step) {
                keep(save, "its step is unknown");
            } else if (*save.step % period == 0) {
                keep(save, fmt::format("its {} is a multiple of {}", target_->run.unit, grouped(period)));
            }
        }
    }

    void keep_hours(const SaveSeries& series, double hours) {
        const auto newest =
            std::ranges::find(series.rbegin(), series.rend(), SaveState::Complete, &Save::state);
        for (const Save& save : series) {
            if (!save.time || newest == series.rend() || !newest->time) {
                keep(save, "its age is unknown");
            } else if (std::chrono::duration<double, std::ratio<3600>>(*newest->time - *save.time).count() <=
                       hours) {
                keep(save, fmt::format("within {:g} h of the newest", hours));
            }
        }
    }

    /// `--keep-best N` does not count saves with damage or NaN.
    void keep_best(const SaveSeries& series, const RetentionRules::Best& rule,
                   const std::map<std::string, double>& values) {
        std::vector<std::pair<double, const Save*>> ranked;
        for (const Save& save : series | std::views::reverse) {
            if (const auto value = values.find(save.name); value == values.end()) {
                keep(save, fmt::format("its {} is unknown", rule.metric));
            } else if (std::isfinite(value->second) && is_sound(save)) {
                ranked.emplace_back(value->second, &save);
            }
        }
        std::ranges::stable_sort(
            ranked, {}, [&rule](const auto& each) { return rule.is_highest ? -each.first : each.first; });
        std::uint64_t places = rule.count;
        for (auto each = ranked.begin(); each != ranked.end() && places > 0; ++each) {
            if (read(*each->second, true).has_no_known_fault()) {
                --places;
                keep(*each->second,
                     fmt::format("{} by {} ({:.4g})",
                                 rule.count == 1 ? "the best" : fmt::format("among the best {}", rule.count),
                                 rule.metric, each->first));
            }
        }
    }

    /// Keeps saves that the framework, the user or another save relies on, and those that cannot be judged.
    void keep_needed() {
        const Run& run = target_->run;
        const std::map<std::string, std::set<Linker>> linkers = linkers_of_saves(*target_);
        const bool adds_a_save = std::ranges::any_of(*saves_, is_to_be_written);
        for (const Save& save : *saves_) {
            if (is_to_be_written(save)) {
                keep(save, "it is new");
                continue;
            }
            if (!adds_a_save && (save.name == run.pointed_at || save.name == run.resume)) {
                keep(save, "training resumes from it");
            }
            if (const std::optional<Problem> protection = protection_of(*target_, save)) {
                keep(save, protection->cause);
            }
            if (const auto linked = linkers.find(save.name); linked != linkers.end()) {
                keep(save, linked->second.begin()->name + " links to its files");
            }
            keep_unless_kept(save, save.keep_reason);
            keep_unless_kept(save, save.unread ? "it could not be read" : "");
            keep_unless_kept(save, save.pattern.empty() ? "its name has no step" : "");
        }
    }

    /// If names and stored steps disagree, keep the highest by each, since a script may use either.
    void keep_newest(const SaveSeries& series) {
        SaveSeries whole;
        std::ranges::copy_if(series | std::views::reverse, std::back_inserter(whole),
                             [](const Save& save) { return save.state == SaveState::Complete; });
        if (!whole.empty()) {
            keep_unless_kept(whole.front(), "the newest complete save");
        }
        if (!whole.empty() && !is_to_be_written(whole.front())) {
            keep_unless_kept(*std::ranges::max_element(whole, {}, &Save::step),
                             "its name has the highest step");
            keep_unless_kept(*std::ranges::max_element(whole, {}, &Save::stored_step),
                             "it stores the highest step");
        }
    }

    void keep_other_trainings(const SaveSeries& series) {
        if (std::ranges::all_of(series, std::bind_front(&RetentionJudge::stays, this))) {
            return;
        }
        const bool is_separate = may_be_separate_models(*target_, series, *job_);
        for (const Save& save : is_separate ? series : saves_before_jumps(*target_, series, *job_)) {
            keep_unless_kept(
                save, is_separate ? "it may be a model of its own, such as a fold"
                                  : "the weights jump after it, so it may be the newest save of a restart");
        }
    }

    /// Keeps the newest clean, resumable save, and the last such save before each stretch of NaN.
    void keep_good(const SaveSeries& series) {
        const bool any_has_optimizer = std::ranges::any_of(series, &Save::has_optimizer);
        const auto oldest_to_go =
            std::ranges::find_if_not(series, std::bind_front(&RetentionJudge::stays, this));
        Search search;
        for (const Save& save : std::ranges::subrange(oldest_to_go, series.end()) | std::views::reverse) {
            const bool is_resumable = save.can_resume && (save.has_optimizer || !any_has_optimizer);
            if (is_to_be_written(save) && !save.has_not_finite) {
                search.wants_clean = false;
                search.wants_resumable = !is_resumable;
            } else if (!is_to_be_written(save) && is_sound(save)) {
                look_at(save, is_resumable, search);
            }
        }
    }

    /// Keeps the last good save before a divergence, a stall, an optimizer reset or a NaN loss. No single
    /// save shows those.
    void keep_before_faults() {
        if (std::ranges::all_of(*saves_,
                                [this](const Save& save) { return stays(save) || !is_sound(save); })) {
            return;
        }
        for (const Fault& fault : target_->history_faults(*job_)) {
            if (const Save* save = target_->run.find(fault.last_good)) {
                keep(*save, fmt::format("the last good save ({} {})", fault.label,
                                        fault.first_save.empty() ? "after it" : "in " + fault.first_save));
            }
            if (const Save* save = target_->run.find(fault.last_resumable)) {
                keep_unless_kept(*save, "the last good save that training can resume from");
            }
        }
    }

    bool stays(const Save& save) const { return reasons_.contains(save.name); }

    std::vector<Verdict> verdicts() const {
        std::vector<Verdict> all;
        for (const Save& save : *saves_) {
            if (save.state != SaveState::Missing) {
                all.push_back({.save = save.name,
                               .stays = stays(save),
                               .reason = stays(save) ? fmt::to_string(fmt::join(reasons_.at(save.name), "; "))
                                                     : "no rule keeps it",
                               .bytes = save.bytes});
            }
        }
        return all;
    }

private:
    /// What is still looked for, from the newest save back.
    struct Search {
        bool wants_clean = true;
        bool wants_resumable = true;
        bool has_seen_a_clean_one = false;
        bool has_fallback = false;
    };

    void keep(const Save& save, std::string reason) { reasons_[save.name].push_back(std::move(reason)); }

    void keep_unless_kept(const Save& save, const std::string& reason) {
        if (!reason.empty() && !stays(save)) {
            keep(save, reason);
        }
    }

    /// A save that cannot be read from the disk is kept.
    SaveHealth read(const Save& save, bool is_relied_on) {
        job_->expect(save.bytes);
        JobContext part(*job_, save.bytes);
        SaveHealth values =
            is_relied_on ? SaveHealth::of(*target_, save, part) : SaveHealth::cached(*target_, save, part);
        if (const auto unread = std::ranges::find_if(values.unread, &Finding::is_unreadable);
            unread != values.unread.end()) {
            keep_unless_kept(save, "it could not be read");
            values.damage = *unread;
        }
        return values;
    }

    void look_at(const Save& save, bool is_resumable, Search& search) {
        const bool is_wanted = search.wants_clean || (search.wants_resumable && is_resumable);
        const SaveHealth values = read(save, is_wanted);
        if (!values.not_finite.empty()) {
            search.wants_clean = search.wants_resumable = true;
            search.has_fallback = false;
        } else if (values.is_clean()) {
            keep_unless_kept(save, !is_wanted ? "" : clean_reason(search));
            search.wants_clean = false;
            search.wants_resumable = search.wants_resumable && !is_resumable;
            search.has_seen_a_clean_one = true;
        } else if (!values.damage && is_wanted && !std::exchange(search.has_fallback, true)) {
            keep_unless_kept(save, "the last save with no known fault");
        }
    }

    static std::string clean_reason(const Search& search) {
        if (!search.wants_clean) {
            return "the last clean save that training can resume from";
        }
        return search.has_seen_a_clean_one ? "the last clean save before a NaN" : "the last clean save";
    }

    const EditTarget* target_;
    const std::vector<Save>* saves_;
    JobContext* job_;
    std::map<std::string, std::vector<std::string>> reasons_;
};

}  // namespace

std::vector<Verdict> judge_saves(const EditTarget& target, const std::vector<Save>& saves,
                                 const RetentionRules& rules, const RunLog& log, JobContext& job) {
    validate_rules(rules);
    const std::vector<SaveSeries> all = series_among(target, saves);
    const std::map<std::string, double> metrics =
        rules.best ? metric_of_saves(target.run, all, log, rules.best->metric)
                   : std::map<std::string, double>();
    RetentionJudge judge(target, saves, job);
    for (const SaveSeries& series : all) {
        if (rules.last) {
            judge.keep_last(series, *rules.last, all.size() > 1 ? " of its series" : "");
        }
        if (rules.best) {
            judge.keep_best(series, *rules.best, metrics);
        }
        if (rules.hours) {
            judge.keep_hours(series, *rules.hours);
        }
        if (rules.every) {
            judge.keep_every(series, *rules.every);
        }
    }
    judge.keep_named(rules.named);
    judge.keep_needed();
    for (const SaveSeries& series : all) {
        judge.keep_newest(series);
        judge.keep_other_trainings(series);
        judge.keep_good(series);
    }
    judge.keep_before_faults();
    return judge.verdicts();
}

std::vector<RunSummary::Prunable> prunable_saves(const EditTarget& target,
                                                 const std::optional<RunMetric>& metric, JobContext& job) {
    RetentionJudge judge(target, target.run.saves, job);
    judge.keep_needed();
    std::vector<RunSummary::Prunable> prunable;
    for (const SaveSeries& series : series_among(target, target.run.saves)) {
        judge.keep_newest(series);
        const Save* best = metric && metric->ranks_saves() ? best_of(series, *metric) : nullptr;
        std::uint64_t newer = 0;
        std::uint64_t newer_and_sound = 0;
        for (const Save& save : series | std::views::reverse) {
            if (!judge.stays(save)) {
                prunable.push_back({.newer = is_sound(save) ? newer_and_sound : newer,
                                    .bytes = save.bytes,
                                    .may_be_best = &save == best || (metric && metric->ranks_saves() &&
                                                                     !metric->values.contains(save.name))});
            }
            ++newer;
            newer_and_sound += is_sound(save) ? 1U : 0U;
        }
    }
    return prunable;
}

}  // namespace ckptscope
