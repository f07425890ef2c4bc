#pragma once

#include "core/formats/pytorch/deepspeed/tag.h"
#include "core/formats/pytorch/ranks/rank_save.h"

namespace ckptscope::pytorch::deepspeed {

/// Adds the trained parameters' float32 masters and their slots, from the flat tensors of ZeRO's ranks.
void join_partitions(const Tag& tag, RankSave& save);

/// The same for a universal checkpoint, which has a file for each of them.
void join_universal(const Tag& tag, RankSave& save);

}  // namespace ckptscope::pytorch::deepspeed
