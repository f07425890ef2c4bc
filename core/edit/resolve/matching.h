#pragma once

#include "core/model/checkpoint/variable.h"

// How a variable fits its source. `restoring.h` declares the rest of matching.
namespace ckptscope {

/// The source reshaped to the target's rank, if its shape was not saved. Nullopt if they cannot overlap.
std::optional<Variable> seen_as(const Variable& source, const Variable& target);

bool has_same_slices(const Variable& a, const Variable& b);

}  // namespace ckptscope
