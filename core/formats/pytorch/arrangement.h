#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// A variable's values in the order in which they will be stored, and the matching strides.
struct Arrangement {
    Variable stored;
    Index strides;
};

/// Keeps a memory format such as channels-last, if the values can be read in that order. A fused optimizer
/// needs its state to have the same layout as the parameters.
Arrangement arranged_like(const Variable& old, const Variable& variable);

}  // namespace ckptscope::pytorch
