#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/model/edit/resolved_edit.h"

// A resumed trainer numbers its saves by a stored counter, not by the name of the save that it loaded. If the
// two disagree, it overwrites other saves.
namespace ckptscope {

/// The value of the step counter, if there is one.
std::optional<std::uint64_t> stored_step_of(const Checkpoint& checkpoint, JobContext& job);

/// Adds a note if the result would mix variables from two different steps.
void note_mixed_steps(const Checkpoint& base, const Checkpoint& source, Remarks& remarks, JobContext& job);

/// The counters that number a run's saves, as inferred from one save.
struct StepCounters {
    /// By their stored names.
    std::vector<std::string> counters;
    /// The first one's value in that save.
    std::optional<std::uint64_t> value;
    /// False if no counter matches the save's name. `counters` is then only the default guess.
    bool is_evident = false;

    static StepCounters of(const Checkpoint& save, std::optional<std::uint64_t> step, JobContext& job);
};

/// Sets the counters of `resolved` that number the run's saves to `step`. False if it has none.
bool set_counters(const EditTarget& target, ResolvedEdit& resolved, std::uint64_t step, Remarks& remarks,
                  JobContext& job);

/// The value, in `resolved`, of the counter that numbers the run's saves.
std::optional<std::uint64_t> counter_in(const EditTarget& target, const ResolvedEdit& resolved,
                                        JobContext& job);

/// Warns of the `saves` that a trainer may overwrite after it resumes from `resumed`. `counter` is the value
/// stored in that save, if known.
void warn_of_overwrites(const std::vector<Save>& saves, const std::string& resumed,
                        std::optional<std::uint64_t> counter, Remarks& remarks);

}  // namespace ckptscope
