#include "core/formats/pytorch/plain_counters.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

using Counter = Counters::value_type;

constexpr std::string_view kLightningStep = "global_step";

/// Lightning resumes from these, and only reports `global_step`.
bool is_loop_progress(std::string_view name) {
    return name.starts_with("loops.fit_loop.") && (name.ends_with("optimizer.step.total.completed") ||
                                                   name.ends_with("optim_step_progress.total.completed"));
}

bool is_lightnings(const Counters& counters) {
    return counters.contains(std::string(kLightningStep)) &&
           std::ranges::any_of(counters, is_loop_progress, &Counter::first);
}

bool counts_epochs(const Counter& counter) {
    return counter.first.ends_with("epoch");
}

/// A script may save the number that it has finished, or the one that comes next.
bool matches(const Counter& counter, const NumberedName& name) {
    const std::optional<std::uint64_t> count = name.count();
    return count && std::max(counter.second, *count) - std::min(counter.second, *count) <= 1;
}

const Counter* find_counter(const Counters& counters, const NumberedName& name, bool by_value) {
    if (is_lightnings(counters)) {
        return &*counters.find(std::string(kLightningStep));
    }
    const auto rank = [&](const Counter& counter) {
        return std::tuple(by_value && !matches(counter, name),
                          counts_epochs(counter) != (name.unit() == "epoch"),
                          std::ranges::count(counter.first, '.'),
                          counter.first.ends_with("num_updates") ? ~counter.second : 0);
    };
    return counters.empty() ? nullptr : &*std::ranges::min_element(counters, {}, rank);
}

}  // namespace

std::optional<std::uint64_t> stored_count(const Counters& counters, std::string_view unit) {
    const Counter* counter = find_counter(counters, NumberedName(fmt::format("{}_0", unit)), false);
    return counter != nullptr && counts_epochs(*counter) == (unit == "epoch") ? std::optional(counter->second)
                                                                              : std::nullopt;
}

bool may_count_training(std::string_view name) {
    static const RE2 counter(R"((?:\w+\.)?(?:\w*epoch|(?:global_|train_)?steps?|iter(?:ation|_num)?))",
                             RE2::Latin1);
    static const RE2 setting("optim|sched|arg|conf|cfg|param|max|num_e|total|best|warm", RE2::Latin1);
    static const RE2 of_fairseq(R"(optimizer_history\.\d+\.num_updates)", RE2::Latin1);
    return is_loop_progress(name) || RE2::FullMatch(name, of_fairseq) ||
           (RE2::FullMatch(name, counter) && !RE2::PartialMatch(name, setting));
}

std::optional<PlainCounter> counter_of(const Counters& counters, std::string_view save) {
    const Counter* counter = find_counter(counters, NumberedName(save), true);
    return counter != nullptr ? std::optional(PlainCounter{counter->first, counter->second}) : std::nullopt;
}

Counters counters_to_set(const Counters& counters, const ResolvedEdit& resolved, std::string_view save,
                         Remarks& remarks) {
    if (!resolved.step || counters.empty()) {
        return {};
    }
    const NumberedName from(resolved.base->name);
    const NumberedName to(save);
    const bool is_of_the_series =
        from.count() && to.count() && from.unit() == to.unit() && !is_lightnings(counters);
    const Counter& counter = *find_counter(counters, is_of_the_series ? from : to, is_of_the_series);
    const bool is_evident =
        is_of_the_series ? matches(counter, from) : counts_epochs(counter) == (to.unit() == "epoch");
    if (!is_evident && !is_lightnings(counters)) {
        remarks.warnings.push_back(
            fmt::format("The names of this run's saves do not follow {}, so it stays at {}. Further training "
                        "may write over other saves.",
                        counter.first, grouped(counter.second)));
        return {};
    }
    const std::uint64_t value = is_of_the_series
                                    ? std::max(*resolved.step + counter.second, *from.count()) - *from.count()
                                    : *resolved.step;
    if (value == counter.second) {
        return {};
    }
    if (counts_epochs(counter) && value > counter.second) {
        remarks.notes.push_back(
            fmt::format("{} stays at {}, so that no epoch is skipped. Further training may write over {}.",
                        counter.first, grouped(counter.second), save));
        return {};
    }
    remarks.notes.push_back(fmt::format("{} is set from {} to {}, to match the name.", counter.first,
                                        grouped(counter.second), grouped(value)));
    Counters set = {{counter.first, value}};
    for (const auto& [name, old] : counters) {
        if (is_loop_progress(name) && old == counter.second && old > 0) {
            set.emplace(name, value);
        }
    }
    return set;
}

}  // namespace ckptscope::pytorch
