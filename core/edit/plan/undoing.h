#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/model/edit/options.h"

namespace ckptscope {

/// Takes back a change by a new plan, against the run as it is now: nothing is put back over something else,
/// what the change wrote goes to the trash only if it is still the same, and a pointer that a trainer has
/// rewritten since keeps the trainer's entries. With no number, it is the last change that still stands.
Plan plan_undo(const EditTarget& target, UndoOptions which, JobContext& job);

}  // namespace ckptscope
