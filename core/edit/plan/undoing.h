#pragma once

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

struct UndoOptions {
    /// Its number in the journal; by default the last change that has not been undone.
    std::optional<std::uint64_t> change;
    /// Even if what it wrote is the run's last complete save.
    bool force = false;
};

/// Takes back a change by a new plan, against the run as it is now: nothing is put back over something else,
/// what the change wrote goes to the trash only if it is still the same, and a pointer that a trainer has
/// rewritten since keeps the trainer's entries. With no number, it is the last change that still stands.
Plan plan_undo(const EditTarget& target, UndoOptions which, JobContext& job);

}  // namespace ckptscope
