#pragma once

#include "core/analysis/health/evidence.h"

namespace ckptscope {

/// The first interval after column `first` in which an optimizer began afresh while the weights went on.
std::optional<Onset> find_optimizer_reset(const Evidence& evidence, std::size_t first);

OptimizerValues optimizer_values_of(const Checkpoint& checkpoint);

}  // namespace ckptscope
