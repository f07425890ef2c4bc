#pragma once

#include <map>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::tensorflow {

/// Works out what each variable is for: friendly names, optimizer slots and the step counter. A TF2
/// checkpoint records this in its object graph. Otherwise it is inferred from the names.
void assign_roles(Checkpoint& checkpoint, JobContext& job);

// A name-based checkpoint does not record which variables are optimizer slots, so these infer it from names.

/// For each slot, by its index, its owner's index and its label.
using SlotOwners = std::map<std::size_t, Group::Member>;

/// The slots of `W` are `W/Adam`, `SCOPE/W/Adam` if the optimizer was built in a variable scope, and
/// `SCOPE/Adam/W/m` if it is one of Keras.
SlotOwners slots_by_name(const Checkpoint& checkpoint);

/// An optimizer that is built in a variable scope saves the slot of each part of `W` under a name of its own,
/// such as `W/t_0/Adagrad`, as a lone slice. This gives each such slot the shape of its part.
void shape_slots_of_parts(Checkpoint& checkpoint);

/// Whether the name alone shows optimizer state, even if no owner is found.
bool is_named_as_optimizer_state(const Variable& variable);

/// `Adam` or `Adam_1`.
bool names_an_optimizer(std::string_view name);

}  // namespace ckptscope::tensorflow
