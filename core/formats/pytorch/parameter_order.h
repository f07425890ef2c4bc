#pragma once

#include "core/model/checkpoint/checkpoint.h"

// An optimizer's groups mostly list their parameters in the model's order.
namespace ckptscope::pytorch {

/// For each parameter position of an optimizer, across all groups: its weight, if the order determines it.
using LikelyWeights = std::vector<std::optional<std::size_t>>;

/// Nullopt unless `model` has each group's shapes in that order. Null matches any shape.
std::optional<LikelyWeights> fit_in_order(const Checkpoint& checkpoint,
                                          const std::vector<std::vector<const Shape*>>& groups,
                                          const std::vector<std::size_t>& model);

/// The names in the order in which transformers builds their modules, which safetensors does not store.
/// Empty if there is a module that is not known.
std::vector<std::string> in_usual_order(const std::vector<Variable>& variables);

}  // namespace ckptscope::pytorch
