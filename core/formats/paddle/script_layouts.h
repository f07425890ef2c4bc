#pragma once

#include "core/formats/script_layout.h"

namespace ckptscope::paddle {

/// How scripts save pickles, tars and Fluid models.
std::vector<ScriptRules> script_rules();

}  // namespace ckptscope::paddle
