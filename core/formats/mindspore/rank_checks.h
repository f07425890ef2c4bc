#pragma once

#include "core/formats/mindspore/joining.h"

namespace ckptscope::mindspore {

/// Nothing ties a strategy to a save, so this samples the values for signs that they were joined wrongly:
/// replicas that differ, and pieces that do not. Each variable in doubt gets an error, and cannot be read.
void reject_misjoined(Checkpoint& checkpoint, StrategyKnowledge knowledge, JobContext& job);

}  // namespace ckptscope::mindspore
