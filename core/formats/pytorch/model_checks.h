#pragma once

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::pytorch {

/// Signs that the weights at `weights`, even if intact, are not the model that their folder should hold: they
/// are empty, or other weights are beside them.
Findings check_model_folder(const Storage& storage, const Checkpoint& model, const std::string& weights);

}  // namespace ckptscope::pytorch
