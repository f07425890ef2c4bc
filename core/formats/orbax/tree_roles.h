#pragma once

#include "core/model/checkpoint/checkpoint.h"

// What the leaves of a JAX training state are. A name is the leaf's keys, joined by dots.
namespace ckptscope::orbax {

/// Sets the roles and the step counter, and gives each optax slot to its weight.
void assign_tree_roles(Checkpoint& checkpoint);

bool is_optimizer_state(std::string_view name);

}  // namespace ckptscope::orbax
