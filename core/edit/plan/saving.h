#pragma once

#include "core/edit/plan/save_writer.h"

namespace ckptscope {

/// `target` is the folder that will hold the checkpoint. For `Out`, the destination's path is absolute.
Plan plan_saving(const EditTarget& target, WriteRequest request, const Destination& destination,
                 JobContext& job);

}  // namespace ckptscope
