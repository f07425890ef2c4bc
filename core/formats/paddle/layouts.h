#pragma once

#include "core/formats/script_layout.h"

namespace ckptscope::paddle {

/// The trainer's `save_dir`: a folder for each pass, and usually a log in it or above it.
std::shared_ptr<const RunLayout> pass_layout();
/// How scripts save pickles, tars and Fluid models.
std::vector<ScriptRules> script_rules();

}  // namespace ckptscope::paddle
