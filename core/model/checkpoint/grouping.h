#pragma once

#include <set>

#include "core/model/checkpoint/checkpoint.h"

// Putting optimizer state, and whatever else belongs to a weight, into that weight's group.
namespace ckptscope {

/// `checkpoint.groups` must be in the order of their heads, and stay so.
void add_to_group(Checkpoint& checkpoint, std::size_t head, const std::vector<Group::Member>& members);

/// Optimizer state that does not name its weight.
struct UnnamedState {
    StatePool::State state;
    /// The shape of its weight, if a slot shows it.
    std::optional<Shape> shape;
};

/// Gives each state to the weight of its shape if there is just one, and pools the others. `weights` are
/// those that may have such state.
void group_by_shape(Checkpoint& checkpoint, std::vector<UnnamedState> states,
                    const std::vector<std::size_t>& weights);

/// The slot of this group that averages or sums squared gradients, as Adam's second moment does. Null if
/// none.
const Group::Member* second_moment_in(const Group& group);

/// The slots of all pools.
std::set<std::size_t> pooled_slots(const Checkpoint& checkpoint);

/// The same checkpoint, whose groups have only the slots that are known to be theirs.
Checkpoint without_likely_slots(Checkpoint checkpoint);

}  // namespace ckptscope
