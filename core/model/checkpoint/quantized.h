#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Finds the weights that are quantized with scales beside them, as FP8, GPTQ, AWQ, MXFP4 and bitsandbytes
/// store theirs. It marks them as packed, and groups each with its scales and zero points.
void group_scales(Checkpoint& checkpoint);

}  // namespace ckptscope
