#pragma once

#include <memory>

#include "core/formats/script_layout.h"

namespace ckptscope::pytorch {

/// The `checkpoint-N` folders of the Hugging Face Trainer.
std::shared_ptr<const RunLayout> trainer_layout();
/// The `.ckpt` files of Lightning.
std::shared_ptr<const RunLayout> lightning_layout();
/// Distributed Checkpoints in numbered folders.
std::shared_ptr<const RunLayout> dcp_layout();
/// How scripts save torch files, safetensors and NumPy's archives.
std::vector<ScriptRules> script_rules();

}  // namespace ckptscope::pytorch
