#pragma once

#include <set>

#include "core/formats/keras/roles.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope::keras {

/// Sets the likely weight of each of an optimizer's states, by finding the order of the layers that fits
/// their shapes. Returns the weights that are settled: no other order would give them another state.
std::set<std::size_t> follow_model_order(const Checkpoint& checkpoint, Layer model,
                                         std::vector<UnnamedState>& states);

}  // namespace ckptscope::keras
