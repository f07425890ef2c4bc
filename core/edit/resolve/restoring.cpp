#include "core/edit/resolve/restoring.h"

#include <fmt/format.h>

#include <numeric>

#include "core/analysis/integrity/working_copies.h"
#include "core/analysis/values/masks.h"
#include "core/analysis/values/statistics.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/edit/resolve/matching.h"
#include "core/edit/resolve/partitioning.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {
namespace {

using Fit = Match::Fit;

using Tallies = std::map<std::size_t, Outcome<Statistics>>;

std::uint64_t total_bytes(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables) {
    return std::transform_reduce(variables.begin(), variables.end(), std::uint64_t{0}, std::plus(),
                                 [&](std::size_t index) { return checkpoint.variables[index].bytes(); });
}

/// Where statistics come from without reading values here.
struct KnownStatistics {
    const Cache* cache;
    const RemoteMeasuring* measure_remotely;
};

Tallies tally_remotely(const Checkpoint& checkpoint, const std::vector<std::size_t>& variables,
                       const RemoteMeasuring& measure_remotely, JobContext& job) {
    std::vector<std::string> names;
    std::ranges::transform(variables, std::back_inserter(names),
                           [&](std::size_t index) { return checkpoint.variables[index].name; });
    const NamedStatistics measured = measure_remotely(checkpoint.path, names, job);
    Tallies tallies;
    for (const std::size_t index : variables) {
        const Variable& variable = checkpoint.variables[index];
        if (const auto found = measured.find(variable.name);
            found != measured.end() && found->second.value.count == variable.count()) {
            tallies.emplace(index, found->second);
        }
    }
    return tallies;
}

Tallies tally_all(const Checkpoint& checkpoint, std::vector<std::size_t> variables,
                  const KnownStatistics& known, JobContext& job) {
    Tallies tallies;
    if (*known.measure_remotely && is_on_a_host(checkpoint.path) && !variables.empty()) {
        tallies = tally_remotely(checkpoint, variables, *known.measure_remotely, job.quiet());
        std::erase_if(variables, [&tallies](std::size_t index) { return tallies.contains(index); });
    }
    job.expect(total_bytes(checkpoint, variables));
    JobContext part(job, total_bytes(checkpoint, variables));
    measure(checkpoint, variables, 0, *known.cache, part, [&tallies](std::vector<VariableStatistics> batch) {
        std::ranges::move(batch, std::inserter(tallies, tallies.end()));
    });
    return tallies;
}

/// It lacks the variables that are not read.
Tallies tally_base(const Checkpoint& base, const std::vector<Match>& matches, bool reads_all,
                   const KnownStatistics& known, JobContext& job) {
    std::vector<std::size_t> all(base.variables.size());
    std::iota(all.begin(), all.end(), std::size_t{0});
    Tallies tallies;
    std::vector<std::size_t> unknown = take_known_statistics(
        base, all, 0, *known.cache, job, [&tallies](std::vector<VariableStatistics> batch) {
            std::ranges::move(batch, std::inserter(tallies, tallies.end()));
        });
    std::set<std::size_t> targets;
    std::ranges::transform(matches, std::inserter(targets, targets.end()), &Match::target);
    std::vector<std::size_t> restored;
    std::ranges::set_intersection(unknown, targets, std::back_inserter(restored));
    reads_all =
        reads_all || total_bytes(base, unknown) - total_bytes(base, restored) <= limits::kQuickReadBytes;
    tallies.merge(tally_all(base, reads_all ? unknown : restored, known, job));
    return tallies;
}

/// TensorFlow's own default.
constexpr double kInitialAccumulator = 0.1;

/// TensorFlow's Adagrad and Ftrl divide by it without an epsilon, so from zero they give NaN.
bool is_an_accumulator(const Match& match) {
    const std::string_view label = base_name(match.slot);
    return label == "Adagrad" || label == "ProximalAdagrad" || label == "AdagradDecay" || label == "Ftrl" ||
           label == "accumulator";
}

/// Reads the restored rows among the others only if NaN or Inf may be left.
Outcome<Statistics> tally_of_result(Match& match, RowChoice::Kind kind, const Outcome<Statistics>& before,
                                    JobContext& job) {
    const bool keeps_some = match.not_finite_before > 0 && kind != RowChoice::Kind::NotFinite;
    if (before.failure || (!keeps_some && match.not_finite_in_source == 0)) {
        return {.failure = before.failure};
    }
    const Statistics after = statistics_of(*match.result, job.quiet());
    match.not_finite_after = after.not_finite();
    return {.value = after};
}

/// The statistics of the base's variables after the restore. Also sets each match's `not_finite_before` and
/// `not_finite_in_source`.
Tallies tallies_after(const OpenDraft& draft, std::vector<Match>& matches, bool reads_all,
                      const KnownStatistics& known, JobContext& job) {
    Tallies result = tally_base(*draft.base, matches, reads_all, known, job);
    for (std::size_t number = 0; number < draft.restorations.size(); ++number) {
        std::vector<Match*> own;
        std::set<std::size_t> read;
        for (Match& match : matches) {
            if (match.restoration == number) {
                own.push_back(&match);
                if (match.reads_source()) {
                    read.insert(*match.source);
                }
            }
        }
        const Tallies sources =
            tally_all(*draft.restorations[number].source, {read.begin(), read.end()}, known, job);
        for (Match* match : own) {
            Outcome<Statistics>& target = result[match->target];
            const Outcome<Statistics> source =
                match->reads_source() ? sources.at(*match->source) : Outcome<Statistics>();
            match->not_finite_before = target.value.not_finite();
            match->not_finite_in_source = source.value.not_finite();
            if (source.failure) {
                match->fit = Fit::Damaged;
                match->remark = fmt::format("it is damaged in {}: {}",
                                            draft.restorations[number].source->name, source.failure->cause);
            } else if (match->result) {
                target = tally_of_result(*match, draft.restorations[number].rows.kind, target, job);
            } else if (match->replaces_all() || match->not_finite_in_source > 0) {
                target = source;
            }
        }
    }
    return result;
}

/// Training runs its first step on the working copies. Those of a restored variable are written anew.
void add_working_copies(const OpenDraft& draft, const std::vector<Match>& matches, bool reads_all,
                        NotFiniteForecast& forecast, JobContext& job) {
    std::set<std::size_t> rewritten;
    for (const Match& match : matches) {
        if (match.fit != Fit::Kept) {
            rewritten.insert(match.target);
        }
    }
    std::vector<const Variable*> rest;
    std::uint64_t bytes = 0;
    for (std::size_t index = 0; const Variable& variable : draft.base->variables) {
        if (!rewritten.contains(index++) && !variable.working_copies.empty() &&
            !draft.dropped.contains(variable.name)) {
            rest.push_back(&variable);
            bytes += variable.working_copies.size() * variable.working_copies[0].bytes();
        }
    }
    if (!reads_all && bytes > limits::kQuickReadBytes) {
        forecast.unchecked = rest.size();
        return;
    }
    for (const Variable* variable : rest) {
        try {
            if (has_spoiled_working_copy(*variable, job.quiet())) {
                forecast.not_finite.push_back("the working copy of " + variable->display_name());
            }
        } catch (const Error&) {
            forecast.is_all_read = false;
        }
    }
}

}  // namespace

NotFiniteForecast count_not_finite(const OpenDraft& draft, std::vector<Match>& matches, bool reads_all,
                                   const Cache& cache, const RemoteMeasuring& measure_remotely,
                                   JobContext& job) {
    const Tallies result = tallies_after(draft, matches, reads_all, {&cache, &measure_remotely}, job);
    Findings unlisted = draft.base->findings;
    std::erase_if(unlisted, [&draft](const Finding& finding) {
        return draft.base->index_of(finding.variable).has_value();
    });
    const Checkpoint* other = draft.restorations.empty() ? nullptr : draft.restorations[0].source.get();
    NotFiniteForecast forecast{.is_all_read = !has_unread(draft.base->findings) && !has_errors(unlisted)};
    for (std::size_t index = 0; index < draft.base->variables.size(); ++index) {
        const Variable& variable = draft.base->variables[index];
        if (draft.dropped.contains(variable.name)) {
            continue;
        }
        if (!result.contains(index)) {
            ++forecast.unchecked;
            continue;
        }
        const Outcome<Statistics>& outcome = result.at(index);
        forecast.is_all_read = forecast.is_all_read && !outcome.failure && !is_undecoded(variable);
        if (has_faulty_values(variable, outcome.value, other, job)) {
            forecast.not_finite.push_back(variable.display_name());
        }
    }
    if (forecast.unchecked == 0 && !are_working_copies_known_sound(*draft.base, cache)) {
        add_working_copies(draft, matches, reads_all, forecast, job);
    }
    return forecast;
}

SourcePtr fresh_slot(const Match& match) {
    return is_an_accumulator(match) ? constant_source(kInitialAccumulator) : zero_source();
}

void apply_match(const OpenDraft& draft, const Match& match, ResolvedEdit::Item& item, Remarks& remarks) {
    if (match.fit == Fit::Kept) {
        return;
    }
    const CheckpointPtr& checkpoint = draft.restorations[match.restoration].source;
    Variable& target = item.variable;
    item.stored = match.fit == Fit::Whole && checkpoint->variables[*match.source].dtype == target.dtype
                      ? &checkpoint->variables[*match.source]
                      : nullptr;
    item.stored_in = checkpoint;
    if (const std::string note = fmt::format("The accumulators of Adagrad and Ftrl start at {}, as in "
                                             "TensorFlow. From zero they would give NaN.",
                                             kInitialAccumulator);
        match.fit == Fit::Zeroed && is_an_accumulator(match) &&
        std::ranges::count(remarks.notes, note) == 0) {
        remarks.notes.push_back(note);
    }
    if (target.table) {
        return;
    }
    if (match.result) {
        target.pieces = match.result->pieces;
        return;
    }
    const auto reset = [&match](Piece& piece) { piece = {.box = piece.box, .source = fresh_slot(match)}; };
    std::optional<Variable> source =
        match.source ? seen_as(checkpoint->variables[*match.source], target) : std::nullopt;
    if (match.fit == Fit::Zeroed && (!source || source->shape.size() != target.shape.size())) {
        std::ranges::for_each(target.pieces, reset);
        return;
    }
    if (match.fit == Fit::Zeroed) {  // Only where its variable is overwritten.
        source->dtype = target.dtype;
        std::ranges::for_each(source->pieces, reset);
    }
    if (has_same_slices(*source, target)) {
        target.pieces = source->pieces;
        return;
    }
    const bool covers = Box::whole(target.shape).lies_within(source->shape);
    const auto transfer =
        std::make_shared<const Transfer>(Transfer{.from = *source,
                                                  .from_strategy = partition_strategy_of(*source, draft.ids),
                                                  .shape = target.shape,
                                                  .dealing = partition_strategy_of(target, draft.ids),
                                                  .rest = covers ? std::nullopt : std::optional(target)});
    for (Piece& piece : target.pieces) {
        piece = {.box = piece.box, .source = transfer_source(transfer, piece.box)};
    }
}

}  // namespace ckptscope
