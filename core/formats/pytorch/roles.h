#pragma once

#include "core/formats/pytorch/torch_contents.h"

namespace ckptscope::pytorch {

/// For each scope of an optimizer's state, such as "optimizer.state.3", the name of its parameter. That may
/// lack a prefix, and is empty where it cannot be told.
using StateOwners = std::map<std::string, std::string, std::less<>>;

/// State is keyed by position, so a parameter is named only if the shapes leave no doubt.
StateOwners owners_in(const TorchContents& contents);

/// Tells weights from optimizer state and bookkeeping, groups the slots, and finds the step counter.
void assign_roles(Checkpoint& checkpoint, const StateOwners& owners = {});

}  // namespace ckptscope::pytorch
