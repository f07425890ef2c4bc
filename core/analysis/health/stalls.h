#pragma once

#include "core/analysis/health/evidence.h"

namespace ckptscope {

/// Weights or experts that were learning, and have stopped for good while the others move on.
std::optional<Onset> find_stalled_weights(const Evidence& evidence);

/// Whether a weight, or a matrix in it, has not begun to learn again after column `first`.
bool is_still_since(const Evidence& evidence, const Drift::Track& weight, std::size_t first);

}  // namespace ckptscope
