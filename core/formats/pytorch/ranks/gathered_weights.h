#pragma once

#include "core/formats/pytorch/ranks/rank_save.h"
#include "core/formats/writable_format.h"

// A trainer may save the whole model beside the ranks' files. Resuming ignores it, but it is what gets
// served.
namespace ckptscope::pytorch {

/// Makes `copy` a working copy of `weight`, if it can be one.
bool add_working_copy(Variable& weight, const Variable& copy);

/// Adds the weights in `origin.model_folder` as working copies of the save's variables.
void add_gathered_weights(const Storage& storage, Checkpoint& save, RankOrigin& origin, JobContext& job);

/// Adds a hazard if gathered weights of unknown names might hold a weight that changes.
void require_gathered_known(const RankOrigin& origin, const ResolvedEdit& resolved, OutputFiles& output);

}  // namespace ckptscope::pytorch
