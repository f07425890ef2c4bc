#pragma once

#include "core/formats/numbered_layout.h"

namespace ckptscope::paddle {

/// How scripts save pickles, tars and Fluid models.
std::vector<Habits> habits();

}  // namespace ckptscope::paddle
