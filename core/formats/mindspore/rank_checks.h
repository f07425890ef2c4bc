#pragma once

#include "core/model/checkpoint.h"

namespace ckptscope::mindspore {

/// Nothing ties a strategy to a save, so this samples the values for signs that they were joined wrongly:
/// replicas that differ, and pieces that do not.
Findings signs_of_misjoining(const Checkpoint& checkpoint, Progress& progress);

}  // namespace ckptscope::mindspore
