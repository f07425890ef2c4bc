#pragma once

#include "core/base/job_context.h"
#include "core/model/edit/draft.h"

namespace ckptscope {

/// The save nearest to a checkpoint in its run, or null.
using NeighbourOf = std::function<CheckpointPtr(const Checkpoint&)>;

/// Returns the draft with the optimizer state of each restored or dropped weight moved into that weight's
/// group, where the evidence identifies it. Weights whose state cannot be identified stay in pools.
OpenDraft with_state_matched(OpenDraft draft, const NeighbourOf& neighbour_of, JobContext& job);

}  // namespace ckptscope
