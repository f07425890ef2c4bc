#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/model/edit/resolved_edit.h"

// A resumed trainer numbers its saves by a stored counter, and not by the name of the save that it loaded.
// Where the two disagree, it writes over other saves.
namespace ckptscope {

/// The value of the step counter, if there is one.
std::optional<std::uint64_t> stored_step_of(const Checkpoint& checkpoint, JobContext& job);

/// Says so where a restoration leaves variables of two different steps side by side.
void note_mixed_steps(const Checkpoint& base, const Checkpoint& source, Remarks& remarks, JobContext& job);

/// The counters by which a run's saves are numbered, going by one of them.
struct StepCounters {
    /// By their stored names.
    std::vector<std::string> counters;
    /// The first one's value in that save.
    std::optional<std::uint64_t> value;
    /// False if none of them matches the save's name, so that `counters` is only the usual choice.
    bool is_evident = false;

    static StepCounters of(const Checkpoint& save, std::optional<std::uint64_t> step, JobContext& job);
};

/// Sets the counters of `resolved` that number the run's saves to `step`. False if it has none.
bool set_counters(const EditTarget& target, ResolvedEdit& resolved, std::uint64_t step, Remarks& remarks,
                  JobContext& job);

/// The value that the counter which numbers the run's saves has in `resolved`.
std::optional<std::uint64_t> counter_in(const EditTarget& target, const ResolvedEdit& resolved,
                                        JobContext& job);

/// Names those of `saves` that a trainer may write over, once it has resumed from `resumed`, whose counter
/// has this value or is unknown.
void warn_of_overwrites(const std::vector<Save>& saves, const std::string& resumed,
                        std::optional<std::uint64_t> counter, Remarks& remarks);

}  // namespace ckptscope
