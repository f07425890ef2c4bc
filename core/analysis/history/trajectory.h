#pragma once

#include <functional>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Whether the weights of `count` saves, in order, move like those of one training: each save lies between an
/// earlier and a later one. Folds and seeds are about equally far from one another, even if they were tuned
/// from the same model. Samples a few saves, and needs at least three.
bool form_a_trajectory(std::size_t count, const std::function<Checkpoint(std::size_t)>& open,
                       JobContext& job);

/// Whether the last two saves have weights that are as unlike as those of independent initialisations.
/// False if they have too few values to tell.
bool are_unrelated(std::size_t count, const std::function<Checkpoint(std::size_t)>& open, JobContext& job);

}  // namespace ckptscope
