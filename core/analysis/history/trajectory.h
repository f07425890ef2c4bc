#pragma once

#include <functional>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Whether the weights of `count` saves, in their order, move on as those of one training do: each save lies
/// between an earlier and a later one. Folds and seeds lie about equally far from one another, even if they
/// were tuned from the same model. It samples a few saves, and it takes three to tell.
bool form_a_trajectory(std::size_t count, const std::function<Checkpoint(std::size_t)>& open,
                       JobContext& job);

}  // namespace ckptscope
