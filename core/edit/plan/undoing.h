#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/model/edit/options.h"

namespace ckptscope {

/// Plans the reverse of a change, against the run's current state. Nothing is put back over another file.
/// What the change wrote goes to the trash only if it is unmodified. A pointer that a trainer has rewritten
/// keeps the trainer's entries. The default is the last change that has not been undone.
Plan plan_undo(const EditTarget& target, UndoOptions which, JobContext& job);

}  // namespace ckptscope
