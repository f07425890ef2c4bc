#pragma once

#include "core/model/edit/draft.h"

namespace ckptscope {

/// The same draft, whose `dropped` has all that is not written: what was not selected, and whatever belongs
/// to a dropped weight. Throws if some of that cannot be told, or a quantized weight would lose its scales.
OpenDraft with_all_dropped(OpenDraft draft);

}  // namespace ckptscope
