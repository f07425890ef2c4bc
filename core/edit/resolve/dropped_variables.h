#pragma once

#include "core/model/edit/draft.h"

namespace ckptscope {

/// Returns the draft with `dropped` extended to all that is not written: unselected variables, and all that
/// belongs to a dropped weight. Throws if that cannot be determined, or a quantized weight would lose its
/// scales.
OpenDraft with_all_dropped(OpenDraft draft);

}  // namespace ckptscope
