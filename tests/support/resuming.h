#pragma once

#include "tests/support/runs.h"

// The files that each framework would resume from, found by its own rule and without ckptscope's readers.
// They are empty if it would find no save.
namespace ckptscope::test {

/// The save that the `checkpoint` file names.
Tree tensorflow_resumes(const Scratch& run);
/// The highest pass that has `done`.
Tree paddle_resumes(const Scratch& run);
/// The highest step that is in both `rank_0` and `rank_1`.
Tree mindspore_ranks_resume(const Scratch& run);
/// The highest `checkpoint-N`, whatever it holds, and with or without zeros before N.
Tree trainer_resumes(const Scratch& run);
/// The highest `step-N` that has `.metadata`.
Tree dcp_resumes(const Scratch& run);
/// The `step-N` whose number is in `latest_checkpointed_iteration.txt`.
Tree megatron_resumes(const Scratch& run);
/// `last.ckpt`.
Tree lightning_resumes(const Scratch& run);
/// The highest `epoch_N.pt`.
Tree epochs_resume(const Scratch& run);

}  // namespace ckptscope::test
