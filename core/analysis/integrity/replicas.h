#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Whether the readable copies of one of its pieces differ.
bool replicas_differ(const Variable& variable, ReadContext& context);

/// Reads every copy of each piece that has several, and warns of the variables whose copies differ. That is
/// not damage: ranks keep some values for themselves.
std::optional<Finding> compare_replicas(const Checkpoint& checkpoint, JobContext& job);

/// Throws if the copies of a parameter differ in any byte.
void require_replicas_alike(const Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope
