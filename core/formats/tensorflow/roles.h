#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::tensorflow {

/// Works out what each variable is for: friendly names, optimizer slots and the step counter. A TF2
/// checkpoint says so in its object graph; otherwise the names tell.
void assign_roles(Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope::tensorflow
