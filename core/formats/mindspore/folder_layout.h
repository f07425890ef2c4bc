#pragma once

#include <memory>

#include "core/formats/run_layout.h"

namespace ckptscope::mindspore {

/// A folder of `.ckpt` files, or of `rank_R` folders with those.
std::shared_ptr<const RunLayout> folder_layout();

}  // namespace ckptscope::mindspore
