#pragma once

#include "core/analysis/health/evidence.h"

namespace ckptscope {

/// The first interval after column `first` in which an optimizer began afresh while the weights went on.
std::optional<Onset> find_optimizer_reset(const Evidence& evidence, std::size_t first);

/// Whether `find_optimizer_reset` looks at this variable.
bool shows_optimizer_resets(const Variable& variable);

OptimizerValues optimizer_values_of(const Checkpoint& checkpoint);

}  // namespace ckptscope
