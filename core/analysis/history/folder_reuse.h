#pragma once

#include <functional>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/run/run.h"

// Signs that a folder's saves are not all from one run. Saving never clears a folder, so the saves of two
// different models can look like one history.
namespace ckptscope {

/// Equal for checkpoints whose variables have the same names and sizes.
std::string variables_digest_of(const Checkpoint& checkpoint);

/// Fills in the save's digests and `has_optimizer`.
void describe_weights(const Checkpoint& checkpoint, Save& save);

/// For a run whose saves have been inspected. `open` is called only for saves whose digests differ.
Findings signs_of_reuse(const Run& run, const std::function<Checkpoint(const Save&)>& open);

}  // namespace ckptscope
