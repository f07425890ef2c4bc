#pragma once

#include "core/formats/pytorch/roles.h"

namespace ckptscope::pytorch {

/// Groups each weight with its scales, copies, moving averages and optimizer state, in whichever part they
/// lie. The variables must have their roles.
void group_weights(Checkpoint& checkpoint, const StateLayout& layout = {});

}  // namespace ckptscope::pytorch
