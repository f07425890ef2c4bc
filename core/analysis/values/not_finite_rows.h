#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// For each index on the first axis of a numeric variable, whether that row holds NaN or Inf. Throws if the
/// variable cannot be read.
std::vector<bool> not_finite_rows(const Variable& variable, JobContext& job);

}  // namespace ckptscope
