#pragma once

#include "core/base/job_context.h"
#include "core/model/edit/draft.h"

namespace ckptscope {

/// The save nearest to a checkpoint in its run, or null.
using NeighbourOf = std::function<CheckpointPtr(const Checkpoint&)>;

/// The same draft, on checkpoints in which the optimizer state of each weight that is restored or dropped is
/// in that weight's group, as far as the evidence settles it. Weights whose state is not settled stay in
/// pools.
OpenDraft with_state_matched(OpenDraft draft, const NeighbourOf& neighbour_of, JobContext& job);

}  // namespace ckptscope
