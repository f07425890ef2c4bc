#pragma once

#include "core/formats/pytorch/megatron/torch_dist.h"
#include "core/formats/pytorch/ranks/rank_format.h"

namespace ckptscope::pytorch::megatron {

/// Replaces the copies of the data files that change, and renews the index and `integrity.json`.
void rewrite_torch_dist(RankEdit& edit, const TorchDistOrigin& origin, std::vector<NewFile>& files);

}  // namespace ckptscope::pytorch::megatron
