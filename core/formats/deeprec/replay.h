#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::deeprec {

/// The model that DeepRec would restore from a full checkpoint and one increment. It reads the keys of the
/// tables that the increment touches, and no values.
Checkpoint replay(const Checkpoint& base, const Checkpoint& increment, JobContext& job);

}  // namespace ckptscope::deeprec
