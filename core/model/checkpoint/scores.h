#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// A figure that a trainer keeps for itself, such as its best loss so far. Such come and go from save to save
/// and start out infinite, so they say nothing of which model a save holds, or of its health.
inline bool is_a_score(const Variable& variable) {
    return variable.role == Role::Bookkeeping && variable.shape.empty() &&
           kind_of(variable.dtype) == DTypeKind::Float;
}

}  // namespace ckptscope
