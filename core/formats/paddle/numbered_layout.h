#pragma once

#include "core/formats/run_layout.h"

namespace ckptscope::paddle {

/// For each of pickles, tars and Fluid models, the folders in which a training script has left saves of it.
/// Paddle has no record of them and never picks one by itself, so their names are all there is to go by.
std::vector<std::shared_ptr<const RunLayout>> numbered_layouts();

}  // namespace ckptscope::paddle
