#pragma once

#include "core/model/edit/draft.h"

namespace ckptscope {

/// Some formats store a tied matrix once for each name, and a model keeps whichever it loads last. So this
/// ties a restored matrix to those that have the same values, in the base and in the source.
OpenDraft with_equal_weights_tied(OpenDraft draft, JobContext& job);

}  // namespace ckptscope
