#pragma once

#include "core/formats/run_layout.h"

// The runs of the trainers that have rules of their own. Each is its own keeper.
namespace ckptscope::pytorch {

/// The `checkpoint-N` folders of the Hugging Face Trainer.
std::shared_ptr<const RunLayout> trainer_layout();
/// The `.ckpt` files of Lightning.
std::shared_ptr<const RunLayout> lightning_layout();
/// Distributed Checkpoints in folders whose names end in their step.
std::shared_ptr<const RunLayout> dcp_layout();

}  // namespace ckptscope::pytorch
