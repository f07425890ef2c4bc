#pragma once

#include "core/model/checkpoint/checkpoint.h"

// An optimizer's groups mostly list their parameters in the model's order.
namespace ckptscope::pytorch {

/// For each position of an optimizer, through all its groups, its weight where the order leaves one choice.
using LikelyWeights = std::vector<std::optional<std::size_t>>;

/// Nothing unless `model` has each group's shapes in that order. Null stands for any shape.
std::optional<LikelyWeights> fit_in_order(const Checkpoint& checkpoint,
                                          const std::vector<std::vector<const Shape*>>& groups,
                                          const std::vector<std::size_t>& model);

/// The names in the order in which transformers builds their modules, which safetensors does not store.
/// Empty if there is a module that is not known.
std::vector<std::string> in_usual_order(const std::vector<Variable>& variables);

}  // namespace ckptscope::pytorch
