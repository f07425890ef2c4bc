#pragma once

#include "core/edit/plan/edit_target.h"

// Safety checks that protect the user's work, whichever command made the plan.
namespace ckptscope {

/// Why the save must not be removed or replaced, even with `--force`. Nullopt if it may be.
std::optional<Problem> protection_of(const EditTarget& target, const Save& save);

/// Warns if something other than ckptscope has written to the run recently.
void warn_of_recent_writes(const EditTarget& target, Remarks& remarks);

/// Throws if a trainer is known to be alive, unless forced: its hook has a heartbeat, a program has the run's
/// log or a save open for writing, or files change while we watch. Watching takes a moment, and only just
/// after a write.
void require_no_trainer(const EditTarget& target, bool force, Remarks& remarks, const JobContext& job);

}  // namespace ckptscope
