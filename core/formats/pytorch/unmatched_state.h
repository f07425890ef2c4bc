#pragma once

#include "core/model/plan.h"
#include "core/model/revision.h"

namespace ckptscope::pytorch {

/// Warns where weights take other values, and optimizer state that may be theirs does not.
void warn_of_unmatched_state(const Revision& revision, Remarks& remarks);

/// Whether the item has the values of another checkpoint, and not merely another dtype.
bool is_restored(const Revision& revision, const Revision::Item& item);

}  // namespace ckptscope::pytorch
