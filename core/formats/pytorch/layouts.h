#pragma once

#include <memory>

#include "core/formats/script_layout.h"

namespace ckptscope::pytorch {

/// The tracker of Megatron and of verl.
inline constexpr std::string_view kIterationTracker = "latest_checkpointed_iteration.txt";

/// The `checkpoint-N` folders of the Hugging Face Trainer.
std::shared_ptr<const RunLayout> trainer_layout();
/// The `.ckpt` files of Lightning.
std::shared_ptr<const RunLayout> lightning_layout();
/// Distributed Checkpoints in numbered folders.
std::shared_ptr<const RunLayout> dcp_layout();
/// DeepSpeed's tags, with `latest`.
std::shared_ptr<const RunLayout> deepspeed_layout();
/// The `iter_N` folders of Megatron-LM.
std::shared_ptr<const RunLayout> megatron_layout();
/// The `global_step_N` folders of verl.
std::shared_ptr<const RunLayout> verl_layout();
/// Whether the folder is that of accelerate's `automatic_checkpoint_naming`.
bool is_numbered_by_accelerate(const Storage& storage, const std::string& folder);
/// How scripts save torch files, safetensors and NumPy's archives.
std::vector<ScriptRules> script_rules();

}  // namespace ckptscope::pytorch
