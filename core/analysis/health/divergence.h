#pragma once

#include "core/analysis/health/evidence.h"

namespace ckptscope {

/// The first divergence after column `first`: a jump, steady growth of a norm, or absurdly large values.
/// docs/diagnosis.md gives the rules.
std::optional<Onset> find_diverging_weights(const Evidence& evidence, std::size_t first);

}  // namespace ckptscope
