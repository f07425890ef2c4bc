#pragma once

#include "core/formats/numbered_layout.h"

namespace ckptscope::pytorch {

/// How scripts save torch files, safetensors and NumPy's archives.
std::vector<Habits> habits();

}  // namespace ckptscope::pytorch
