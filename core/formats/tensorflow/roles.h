#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::tensorflow {

/// Works out what each variable is for: friendly names, optimizer slots and the step counter. A TF2
/// checkpoint records this in its object graph. Otherwise it is inferred from the names.
void assign_roles(Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope::tensorflow
