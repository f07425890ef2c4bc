#include "core/analysis/history/drift.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/analysis/compare/comparison.h"
#include "core/analysis/health/optimizer_reset.h"
#include "core/analysis/integrity/working_copies.h"
#include "core/analysis/values/masks.h"
#include "core/model/checkpoint/grouping.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/summary.h"
#include "core/model/checkpoint/trainer_metrics.h"
#include "core/model/run/trainings.h"

namespace ckptscope {
namespace {

using State = Drift::Cell::State;

class DriftTracer {
public:
    DriftTracer(const OpenSave& open, const Cache& cache, std::function<bool(const Variable&)> is_wanted)
        : open_(&open), cache_(&cache), is_wanted_(std::move(is_wanted)) {}

    void add(const ComparedSave& own, JobContext& job) {
        saves_.push_back(own.save);
        drift.columns.push_back({.save = own.save->name, .can_resume = own.save->can_resume});
        for (Drift::Track& track : drift.tracks) {
            track.cells.emplace_back();
        }
        try {
            if (own.failure) {
                throw Error(*own.failure);
            }
            add_variables(own, job);
            previous_ = {saves_.size() - 1, own.checkpoint};
        } catch (const Error& error) {
            Finding& failure = drift.columns.back().failures.emplace_back(Finding::of(error));
            failure.is_stale = failure.is_stale || error.kind() == Error::Kind::NotFound;
            for (Drift::Track& track : drift.tracks) {
                track.cells.back().state = State::Unreadable;
            }
        }
    }

    /// Removes the last column again if it has no NaN, Inf or read failure.
    void drop_if_clean() {
        if (drift.columns.back().has_not_finite || !drift.columns.back().failures.empty()) {
            return;
        }
        drift.columns.pop_back();
        for (Drift::Track& track : drift.tracks) {
            track.cells.pop_back();
            track.keys.erase(drift.columns.size());
            track.slices.erase(drift.columns.size());
        }
        std::erase_if(drift.tracks, [](const Drift::Track& track) {
            return std::ranges::count(track.cells, State::Absent, &Drift::Cell::state) ==
                   std::ssize(track.cells);
        });
    }

    /// Decides which NaN and Inf values are masks, which needs all the saves.
    void finish() {
        // After a real NaN, no finite weight changes any more.
        const bool trains_on = std::ranges::any_of(drift.tracks, [](const Drift::Track& track) {
            const auto last =
                std::ranges::find_if(track.cells.rbegin(), track.cells.rend(), &Drift::Cell::is_read);
            return track.role == Role::Weight && last != track.cells.rend() && last->change > 0 &&
                   last->not_finite == 0;
        });
        for (const auto& [name, mask] : masks_) {
            if (mask.has_nan && mask.is_seen_twice && trains_on) {
                std::ranges::for_each(track_named(name).cells,
                                      [](Drift::Cell& cell) { cell.not_finite = 0; });
            } else if (!mask.is_seen_twice) {
                count_as_fault(name, mask);
            }
        }
        for (std::size_t column = 0; column < drift.columns.size() && !masks_.empty(); ++column) {
            drift.columns[column].has_not_finite = std::ranges::any_of(
                drift.tracks,
                [column](const Drift::Track& track) { return track.cells[column].not_finite > 0; });
        }
        drift.is_complete = true;
    }

    Drift drift;

private:
    /// A variable that has had the same NaN or Inf in the same places since its first save. Inf is assumed to
    /// be a mask until a save shows otherwise. NaN is assumed to be a fault until `finish` decides.
    struct Mask {
        std::size_t column = 0;
        std::uint64_t count = 0;
        bool has_nan = false;
        bool is_evident = false;
        bool is_seen_twice = false;
    };

    void count_as_fault(const std::string& name, const Mask& mask) {
        if (!mask.is_evident) {
            track_named(name).cells[mask.column].not_finite = mask.count;
            drift.columns[mask.column].has_not_finite = true;
        }
    }

    /// The number of its non-finite values that are a fault, as far as can be told now.
    std::uint64_t faults_in_first(const Variable& variable, const Statistics& figures) {
        const bool was_read = std::ranges::any_of(track_of(variable).cells, &Drift::Cell::is_read);
        if (figures.not_finite() == 0 || is_trainer_metric(variable) ||
            (was_read && !looks_like_a_mask(figures))) {
            return figures.not_finite();
        }
        masks_[variable.name] = {.column = saves_.size() - 1,
                                 .count = figures.not_finite(),
                                 .has_nan = figures.nan > 0,
                                 .is_evident = looks_like_a_mask(figures)};
        return figures.nan > 0 ? figures.not_finite() : 0;
    }

    std::uint64_t faults_in_later(const Variable& variable, const ComparisonRow& row,
                                  const Checkpoint& before, JobContext& job) {
        const std::uint64_t count = row.difference.not_finite_b;
        const auto found = masks_.find(variable.name);
        if (found == masks_.end()) {
            return count;
        }
        Mask& mask = found->second;
        if (count == mask.count &&
            (row.status == Status::Same || (!mask.has_nan && has_same_infinities(variable, before, job)))) {
            mask.is_seen_twice = true;
            return mask.has_nan ? count : 0;
        }
        if (!mask.is_seen_twice) {
            count_as_fault(variable.name, mask);
        }
        masks_.erase(found);
        return count;
    }

    Drift::Track& track_named(std::string_view name) {
        return *std::ranges::lower_bound(drift.tracks, name, {}, &Drift::Track::name);
    }

    Drift::Track& track_of(const Variable& variable) { return track_named(variable.name); }

    /// Returns the variables that are wanted.
    std::vector<std::size_t> add_new_tracks(const Checkpoint& checkpoint) {
        std::vector<std::size_t> wanted;
        std::vector<Drift::Track> fresh;
        for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
            const Variable& variable = checkpoint.variables[index];
            if (is_wanted_ && !is_wanted_(variable)) {
                continue;
            }
            wanted.push_back(index);
            if (drift.track(variable.name) == nullptr) {
                fresh.push_back(
                    {.name = variable.name,
                     .display_name = variable.display_name(),
                     .is_named_by_position = variable.is_named_by_position,
                     .role = variable.role,
                     .dtype = variable.dtype,
                     .count = variable.count(),
                     .is_parameter = is_float_parameter(variable),
                     .is_matrix = !variable.shape_is_known ||
                                  std::ranges::count_if(variable.shape,
                                                        [](std::uint64_t length) { return length > 1; }) > 1,
                     .is_step_counter = index == checkpoint.step_counter,
                     .cells = std::vector<Drift::Cell>(saves_.size())});
            }
        }
        if (!fresh.empty()) {
            std::ranges::move(fresh, std::back_inserter(drift.tracks));
            std::ranges::sort(drift.tracks, {}, &Drift::Track::name);
        }
        for (const Group& group : checkpoint.groups) {
            const Variable& head = checkpoint.variables[group.head];
            if (const Group::Member* slot = second_moment_in(group);
                slot != nullptr && drift.track(head.name) != nullptr) {
                track_of(head).second_moment = checkpoint.variables[slot->variable].name;
            }
        }
        return wanted;
    }

    void add_variables(const ComparedSave& own, JobContext& job) {
        const Checkpoint& checkpoint = *own.checkpoint;
        const std::vector<std::size_t> wanted = add_new_tracks(checkpoint);
        drift.columns.back().optimizer = optimizer_values_of(checkpoint);
        // For each earlier save, the variables that were last read there.
        std::map<std::size_t, std::vector<std::size_t>> by_earlier;
        for (const std::size_t index : wanted) {
            const std::vector<Drift::Cell>& cells = track_of(checkpoint.variables[index]).cells;
            const auto last = std::ranges::find_if(cells.rbegin(), cells.rend(), &Drift::Cell::is_read);
            if (last != cells.rend()) {
                by_earlier[static_cast<std::size_t>(cells.rend() - last - 1)].push_back(index);
            }
        }
        for (const auto& [earlier, variables] : by_earlier) {
            if (earlier != previous_.first) {
                compare_with(earlier, checkpoint, variables, job);
                continue;
            }
            for (const ComparisonRow& row : own.since_previous) {
                if (std::ranges::binary_search(variables, row.pairing.b.value())) {
                    take(row, earlier, *previous_.second, checkpoint, job);
                }
            }
        }
        for (const ComparisonRow& row : own.until_next) {
            take_as_first(row, checkpoint.variables[row.pairing.a.value()]);
        }
        measure_the_rest(checkpoint, wanted, job);
        // A variable that is too damaged to be listed has no cell, so the column gets the error.
        Findings& failures = drift.columns.back().failures;
        const auto error = std::ranges::find_if(checkpoint.findings, &Finding::is_error);
        if (failures.empty() && error != checkpoint.findings.end()) {
            failures.push_back(*error);
        }
        if (std::optional<Problem> damage =
                failures.empty() ? checkpoint.damage_in_skipped_text() : std::nullopt) {
            failures.push_back(Finding::error(*std::move(damage)));
        }
        if (std::optional<Problem> damage = failures.empty() && !is_wanted_
                                                ? spoiled_working_copy(checkpoint, *cache_, job.quiet())
                                                : std::nullopt) {
            failures.push_back(Finding::error(*std::move(damage)));
        }
        std::ranges::move(unread_in(checkpoint), std::back_inserter(failures));
    }

    /// For the variables that the previous save lacks or has lost.
    void compare_with(std::size_t earlier, const Checkpoint& checkpoint,
                      const std::vector<std::size_t>& variables, JobContext& job) {
        Checkpoint before;
        try {
            before = join_tables((*open_)(*saves_[earlier], job));
        } catch (const Error&) {
            return;  // It has been rotated away meanwhile.
        }
        std::vector<Pairing> pairings;
        pairings.reserve(variables.size());
        for (const std::size_t index : variables) {
            pairings.push_back({.a = before.index_of(checkpoint.variables[index].name), .b = index});
        }
        for (const ComparisonRow& row : compare(before, checkpoint, std::move(pairings), {}, *cache_, job)) {
            take(row, earlier, before, checkpoint, job);
        }
    }

    void take(const ComparisonRow& row, std::size_t earlier, const Checkpoint& before,
              const Checkpoint& checkpoint, JobContext& job) {
        if (!row.has_statistics()) {
            return;
        }
        const Variable& variable = checkpoint.variables[row.pairing.b.value()];
        const Difference& figures = row.difference;
        set(variable, figures.largest_b,
            {.change = figures.relative_l2,
             .l2 = figures.l2,
             .orthogonal_l2 = figures.orthogonal_l2,
             .norm = figures.norm_b,
             .not_finite = faults_in_later(variable, row, before, job),
             .distance = static_cast<std::uint32_t>(saves_.size() - 1 - earlier),
             .state = row.status == Status::Same ? State::Same : State::Changed});
        if (!figures.slices.empty()) {
            track_of(variable).slices[saves_.size() - 1] = figures.slices;
        }
        if (figures.keys) {
            track_of(variable).keys[saves_.size() - 1] = *figures.keys;
        }
    }

    /// Spares measuring a new variable, if its comparison with the next save shows that it is ordinary.
    void take_as_first(const ComparisonRow& row, const Variable& variable) {
        const Difference& figures = row.difference;
        // No value is larger than the norm.
        if (row.has_statistics() && !figures.keys && figures.not_finite_a + figures.not_finite_b == 0 &&
            std::isfinite(figures.norm_a) && !is_huge_value(variable.dtype, figures.norm_a) &&
            drift.track(variable.name) != nullptr && !track_of(variable).cells.back().is_read()) {
            set(variable, figures.norm_a, {.norm = figures.norm_a, .state = State::First});
        }
    }

    /// If a comparison failed, this also shows whether this save was the cause.
    void measure_the_rest(const Checkpoint& checkpoint, std::vector<std::size_t> rest, JobContext& job) {
        std::erase_if(rest, [&](std::size_t index) {
            return track_of(checkpoint.variables[index]).cells.back().is_read();
        });
        if (rest.empty()) {
            return;
        }
        measure(checkpoint, rest, 0, *cache_, job, [&](const std::vector<VariableStatistics>& batch) {
            for (const auto& [index, outcome] : batch) {
                if (outcome.failure) {
                    drift.columns.back().failures.push_back(Finding::error(*outcome.failure));
                }
                set(checkpoint.variables[index], outcome.value.largest(),
                    {.norm = outcome.value.l2,
                     .not_finite = faults_in_first(checkpoint.variables[index], outcome.value),
                     .state = outcome.failure ? State::Unreadable : State::First});
            }
        });
    }

    void set(const Variable& variable, double largest, Drift::Cell cell) {
        cell.is_decoded = !is_undecoded(variable);
        cell.is_huge = is_huge_value(variable.dtype, largest);
        cell.not_finite = is_trainer_metric(variable) ? 0 : cell.not_finite;
        Drift::Column& column = drift.columns.back();
        column.has_not_finite = column.has_not_finite || cell.not_finite > 0;
        track_of(variable).cells.back() = cell;
    }

    const OpenSave* open_;
    const Cache* cache_;
    std::function<bool(const Variable&)> is_wanted_;
    std::vector<const Save*> saves_;
    std::map<std::string, Mask> masks_;
    /// The last save that opened, and its column.
    std::pair<std::size_t, CheckpointPtr> previous_;
};

void mark_other_trainings(const Run& run, Drift& drift) {
    std::ranges::for_each(drift.columns,
                          [](Drift::Column& column) { column.is_of_another_training = false; });
    const std::optional<std::size_t> first = drift.first_not_finite();
    const Save* broken = first ? run.find(drift.columns[*first].save) : nullptr;
    if (broken == nullptr) {
        return;
    }
    const std::span earlier = std::span(drift.columns).first(*first);
    const auto is_its_own = [&](const Drift::Column& column) {
        const Save& save = *run.find(column.save);
        return !save.pattern.empty() && !are_of_different_trainings(save, *broken);
    };
    const bool has_others = std::ranges::any_of(earlier, [&](const Drift::Column& column) {
        return are_of_different_trainings(*run.find(column.save), *broken);
    });
    // A script may dump a NaN under a name of its own, such as `crash_500.pt`.
    const bool is_a_training = version_of(*broken) != "0" || std::ranges::any_of(earlier, is_its_own);
    for (Drift::Column& column : earlier) {
        column.is_of_another_training = has_others && is_a_training && !is_its_own(column);
    }
}

}  // namespace

Drift trace_drift(const Run& run, const OpenSave& open, const Cache& cache, JobContext& job,
                  const std::function<void(const Drift&)>& on_save,
                  const std::function<bool(const Variable&)>& is_wanted) {
    std::vector<const Save*> saves;
    for (const Save& save : run.saves) {
        if (save.state == SaveState::Complete) {
            saves.push_back(&save);
            job.expect(save.bytes + 1);
        }
    }
    const Save* applied = run.applied_increment();
    const Save replayed =
        applied != nullptr ? Save{.name = applied->name, .path = applied->replayed_path} : Save();
    if (!replayed.path.empty()) {
        saves.push_back(&replayed);
    }
    DriftTracer tracer(open, cache, is_wanted);
    SaveSequence sequence(std::move(saves), open, is_wanted, cache, on_save != nullptr);
    while (const ComparedSave* own = sequence.next(job)) {
        job.throw_if_cancelled();
        const bool was_clean = !tracer.drift.first_not_finite();
        tracer.add(*own, job.quiet());
        if (was_clean && tracer.drift.first_not_finite()) {
            mark_other_trainings(run, tracer.drift);
        }
        if (on_save && own->save != &replayed) {
            on_save(tracer.drift);
        }
    }
    tracer.finish();
    if (!replayed.path.empty()) {
        tracer.drop_if_clean();
    }
    mark_other_trainings(run, tracer.drift);
    return std::move(tracer.drift);
}

}  // namespace ckptscope
