#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Groups each quantized weight with the scales and zero points beside it, and marks it as packed. A weight
/// that has been decoded is not packed, and has only the scales of its activations left.
void group_scales(Checkpoint& checkpoint);

}  // namespace ckptscope
