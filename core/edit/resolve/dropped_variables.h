#pragma once

#include "core/model/edit/draft.h"

namespace ckptscope {

/// Adds to `draft.dropped` the unselected variables, and each dropped weight's slots, averages, copies and
/// scales. Throws if a dropped weight's optimizer state or float32 master copy would stay in the output, or
/// if a quantized weight would lose its scales.
OpenDraft with_all_dropped(OpenDraft draft);

}  // namespace ckptscope
