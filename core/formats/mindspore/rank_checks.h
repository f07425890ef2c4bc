#pragma once

#include "core/formats/mindspore/joining.h"

namespace ckptscope::mindspore {

/// Nothing links a strategy file to a save, so this samples the values for signs of a wrong join: replicas
/// that differ, or pieces that are identical. Each suspect variable gets an error, and cannot be read.
void reject_misjoined(Checkpoint& checkpoint, StrategyKnowledge knowledge, JobContext& job);

}  // namespace ckptscope::mindspore
