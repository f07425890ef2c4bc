#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// A scalar that a trainer keeps for itself, such as its best loss so far. Scores come and go between saves
/// and often start as Inf, so they are ignored when identifying a model or checking its health.
inline bool is_a_score(const Variable& variable) {
    return variable.role == Role::Bookkeeping && variable.shape.empty() &&
           kind_of(variable.dtype) == DTypeKind::Float;
}

}  // namespace ckptscope
