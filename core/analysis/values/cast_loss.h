#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/results/matrix.h"

namespace ckptscope {

/// Of those `variables` that are floats of another dtype, in the same order.
std::vector<VariableCastLoss> cast_losses(const Checkpoint& checkpoint, std::vector<std::size_t> variables,
                                          DType target, JobContext& job);

}  // namespace ckptscope
