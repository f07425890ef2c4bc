#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Reads every copy of each piece that has several, and warns of the variables whose copies differ. That is
/// not damage: ranks keep some values for themselves.
std::optional<Finding> compare_replicas(const Checkpoint& checkpoint, JobContext& job);

/// Throws if the copies of a parameter differ in any byte.
void require_replicas_alike(const Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope
