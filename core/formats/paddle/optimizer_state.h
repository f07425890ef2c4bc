#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::paddle {

/// Gives variables their roles and groups by the names that Paddle's optimizers make, such as
/// `fc_0.w_0_moment1_0` for `fc_0.w_0`. The variables must be in their final order.
void mark_optimizer_state(Checkpoint& checkpoint);

}  // namespace ckptscope::paddle
