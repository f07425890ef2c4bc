#pragma once

#include "core/analysis/values/statistics.h"

// Infinities that a model has on purpose, as a causal mask does. Their positions are the same in every save.
namespace ckptscope {

/// Whether `other` has a variable of this name with the same infinities at the same positions, and neither
/// has a NaN.
bool has_same_infinities(const Variable& variable, const Checkpoint& other, JobContext& job);

/// Whether the variable's NaN or Inf are a fault. `other` is another save of its run, and may be null.
bool has_faulty_values(const Variable& variable, const Statistics& figures, const Checkpoint* other,
                       JobContext& job);

}  // namespace ckptscope
