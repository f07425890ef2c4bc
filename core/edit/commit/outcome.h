#pragma once

#include "core/io/storage.h"
#include "core/model/edit/commit_outcome.h"

namespace ckptscope {

/// Waits until no program is changing the plan's folder, recovers it, and tells from its files whether the
/// plan was committed.
CommitOutcome outcome_of(const Storage& storage, const PlanSummary& plan, JobContext& job);

}  // namespace ckptscope
