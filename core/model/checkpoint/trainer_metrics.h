#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// Whether this is a metric that the trainer stores, such as its best loss so far. Some saves lack it, and it
/// often starts as Inf, so it is ignored when identifying a model or looking for NaN and Inf.
inline bool is_trainer_metric(const Variable& variable) {
    return variable.role == Role::Bookkeeping && variable.shape.empty() &&
           kind_of(variable.dtype) == DTypeKind::Float;
}

}  // namespace ckptscope
