#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// A variable's values in the order in which they are to be stored, and the strides that say so.
struct Arrangement {
    Variable stored;
    Index strides;
};

/// Keeps a memory format such as channels-last, if the values can be read in its order. A fused optimizer
/// needs its state to lie as the parameters do.
Arrangement arranged_like(const Variable& old, const Variable& variable);

}  // namespace ckptscope::pytorch
