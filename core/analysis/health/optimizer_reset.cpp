#include "core/analysis/health/optimizer_reset.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "core/model/checkpoint/other_values.h"

namespace ckptscope {

namespace {

/// If the name is that of an optimizer's step count, the scope that the optimizer's other counts share.
std::optional<std::string> optimizer_counted_by(std::string_view name) {
    static const RE2 torch(R"((.*)state\..+\.step)", RE2::Latin1);
    static const RE2 keras(R"((.+)/_?iter(?:ations?)?(?:/\.ATTRIBUTES/VARIABLE_VALUE)?)", RE2::Latin1);
    static const RE2 power(R"(.*?(beta[12]_pow.*))", RE2::Latin1);
    std::string scope;
    return RE2::FullMatch(name, torch, &scope) || RE2::FullMatch(name, keras, &scope) ||
                   RE2::FullMatch(name, power, &scope)
               ? std::optional(scope)
               : std::nullopt;
}

/// Adagrad's sums of squared gradients never fall. Those of Adadelta and of DeepRec's AdagradDecay do.
bool is_accumulator(std::string_view name, std::string_view display_name) {
    static const RE2 sums(
        R"((?i).*state\..+\.sum|.*/adagrad(?:_\d+)?|(?:.*/)?adagrad/.*accumulator|.*/accumulator(?:/\.attributes.*)?)",
        RE2::Latin1);
    return RE2::FullMatch(name, sums) || RE2::FullMatch(display_name, sums);
}

/// One optimizer's highest step count in each save. Frozen layers stop counting, and the others go on.
struct StepCounts {
    std::map<std::size_t, double> by_column;
    std::vector<std::string> variables;
    /// The counts are logarithms of a beta power, and so only proportional to steps.
    bool is_scaled = false;
    /// The count is what the saves have as their stored step.
    bool numbers_saves = false;
};

std::map<std::string, StepCounts> step_counts_in(const Drift& drift) {
    constexpr double kUnderflow = 1e-30;
    std::map<std::string, StepCounts> optimizers;
    for (const Drift::Track& track : drift.tracks) {
        const std::optional<std::string> scope =
            track.count == 1 && !track.is_parameter ? optimizer_counted_by(track.name) : std::nullopt;
        if (!scope) {
            continue;
        }
        StepCounts& counts = optimizers[*scope];
        counts.variables.push_back(track.name);
        counts.is_scaled = scope->starts_with("beta");
        counts.numbers_saves = counts.numbers_saves || track.is_step_counter;
        for (std::size_t column = 0; column < track.cells.size(); ++column) {
            if (const double value = track.cells[column].norm; value >= 0) {
                const double power = value < kUnderflow ? HUGE_VAL : -std::log(value);
                counts.by_column[column] =
                    std::max(counts.by_column[column], counts.is_scaled ? power : value);
            }
        }
    }
    for (std::size_t column = 0; column < drift.columns.size(); ++column) {
        for (const auto& [scope, count] : drift.columns[column].optimizer.steps) {
            optimizers[scope].by_column[column] = std::max(optimizers[scope].by_column[column], count);
        }
    }
    return optimizers;
}

struct CountChange {
    Interval interval;
    double before = 0;
    double after = 0;

    double rate() const { return (after - before) / interval.length; }
};

std::vector<CountChange> count_changes(const Evidence& evidence, const StepCounts& counts) {
    std::vector<CountChange> changes;
    for (auto from = counts.by_column.begin();
         from != counts.by_column.end() && std::next(from) != counts.by_column.end(); ++from) {
        const auto to = std::next(from);
        const std::optional<Interval> interval = evidence.spacing().between(from->first, to->first);
        const std::optional<std::uint64_t> earlier_step = evidence.spacing().save(from->first).stored_step;
        // If the trainer's own step goes back too, the whole training has started again.
        const bool is_a_restart = evidence.starts_a_training(to->first) ||
                                  (!counts.numbers_saves && earlier_step &&
                                   evidence.spacing().save(to->first).stored_step < earlier_step);
        if (interval && !is_a_restart && std::isfinite(to->second)) {
            changes.push_back({.interval = *interval, .before = from->second, .after = to->second});
        }
    }
    return changes;
}

/// Whether the count is what a new optimizer would have reached within the interval.
bool has_restarted(const CountChange& change, const std::vector<CountChange>& all, bool is_scaled) {
    std::vector<double> rates = {all.front().before / all.front().interval.start};
    for (const CountChange& other : all) {
        rates.push_back(&other != &change ? other.rate() : 0);
    }
    std::erase_if(rates, [](double rate) { return !std::isfinite(rate) || rate <= 0; });
    const double rate = median_of(rates);
    const double expected = rate * change.interval.length;
    // A beta power starts one step ahead.
    const bool is_exact = std::abs(change.after - expected) <= (is_scaled ? 0.11 : 0.03) * expected;
    const bool is_steady = std::ranges::count_if(rates, [rate](double other) {
                               return std::abs(other - rate) < 0.15 * rate;
                           }) > 1;
    if (change.after < 0.75 * change.before) {
        return is_exact || (is_steady && change.after < 1.2 * expected);
    }
    // Early in a run, the new count may equal or pass the old. An optimizer that has stopped never counts on.
    const bool counts_on = all.back().after > change.before;
    return is_exact && is_steady && counts_on && change.before > 0.1 * change.after &&
           change.after - change.before < 0.9 * expected;
}

Onset reset_at(const Evidence& evidence, const Interval& interval, std::vector<std::string> variables,
               std::string_view sign) {
    return {.fault = {.kind = Fault::Kind::OptimizerReset,
                      .variables = std::move(variables),
                      .message = fmt::format("The optimizer's state was lost {}: {}.",
                                             evidence.spacing().text_of(interval), sign),
                      .label = "optimizer reset"},
            .column = interval.to,
            .before = interval.from};
}

std::optional<Onset> reset_by_counts(const Evidence& evidence, const StepCounts& counts, std::size_t first) {
    const std::vector<CountChange> changes = count_changes(evidence, counts);
    for (const CountChange& change : changes) {
        if (change.interval.from >= first && has_restarted(change, changes, counts.is_scaled)) {
            return reset_at(evidence, change.interval, counts.variables,
                            counts.is_scaled
                                ? "Adam's beta powers began afresh"
                                : fmt::format("its step count began afresh, and reads {:.0f} after {:.0f}",
                                              change.after, change.before));
        }
    }
    return std::nullopt;
}

std::optional<Onset> reset_by_accumulators(const Evidence& evidence, std::size_t first) {
    struct Tally {
        Interval interval;
        std::size_t compared = 0;
        std::vector<std::string> fallen;
    };
    std::map<std::size_t, Tally> by_column;
    for (const Drift::Track& track : evidence.drift().tracks) {
        // A table's accumulator also falls when keys are evicted.
        if (track.role != Role::OptimizerState || !track.keys.empty() ||
            !is_accumulator(track.name, track.display_name)) {
            continue;
        }
        for (const Movement& movement : evidence.movements_of(track, first)) {
            Tally& tally = by_column[movement.interval.to];
            tally.interval = movement.interval;
            ++tally.compared;
            if (movement.norm < movement.norm_before * (1 - 1e-6)) {
                tally.fallen.push_back(track.name);
            }
        }
    }
    const auto falls = [](const auto& column) {
        return 2 * column.second.fallen.size() >= column.second.compared;
    };
    const auto found = std::ranges::find_if(by_column, falls);
    // Sums that fall again and again are not Adagrad's, or the saves are not of one training.
    if (found == by_column.end() || 2 * std::ranges::count_if(by_column, falls) > std::ssize(by_column)) {
        return std::nullopt;
    }
    return reset_at(evidence, found->second.interval, found->second.fallen,
                    "Adagrad's accumulators fell, which they never do in training");
}

}  // namespace

std::optional<Onset> find_optimizer_reset(const Evidence& evidence, std::size_t first) {
    std::optional<Onset> earliest = reset_by_accumulators(evidence, first);
    for (const auto& [scope, counts] : step_counts_in(evidence.drift())) {
        if (std::optional<Onset> onset = reset_by_counts(evidence, counts, first);
            onset && (!earliest || onset->column <= earliest->column)) {
            earliest = std::move(onset);
        }
    }
    return earliest;
}

OptimizerValues optimizer_values_of(const Checkpoint& checkpoint) {
    OptimizerValues values;
    double current_rate = 0;
    for (const auto& [path, text] : plain_values_of(checkpoint)) {
        const double number = parse_number<double>(text).value_or(kUndefined);
        if (const std::optional<std::string> scope =
                path.ends_with(".step") && number >= 0 ? optimizer_counted_by(path) : std::nullopt) {
            values.steps[*scope] = std::max(values.steps[*scope], number);
        } else if (path.ends_with(".initial_lr")) {
            values.learning_rate = std::fmax(values.learning_rate, number);
        } else if (path.ends_with(".lr")) {
            current_rate = std::fmax(current_rate, number);
        }
    }
    values.learning_rate = values.learning_rate > 0 ? values.learning_rate : current_rate;
    return values;
}

}  // namespace ckptscope
