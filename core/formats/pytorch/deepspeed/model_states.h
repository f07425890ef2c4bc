#pragma once

#include "core/formats/pytorch/deepspeed/tag.h"
#include "core/formats/pytorch/ranks/rank_save.h"

namespace ckptscope::pytorch::deepspeed {

/// Adds what the model states and a pipeline's layer files hold: frozen parameters, buffers, tied names, and
/// the working copies of the trained parameters. Their masters must have been added. It finishes the joins.
void join_model_states(const Tag& tag, RankSave& save, RankOrigin& origin);

}  // namespace ckptscope::pytorch::deepspeed
