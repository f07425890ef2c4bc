#include "core/model/checkpoint/grouping.h"

#include <re2/re2.h>

#include <map>
#include <ranges>

namespace ckptscope {
namespace {

void add_pool(Checkpoint& checkpoint, StatePool pool) {
    for (const StatePool::State& state : pool.states) {
        if (state.likely) {
            add_to_group(checkpoint, *state.likely, state.slots);
        }
    }
    checkpoint.pools.push_back(std::move(pool));
}

}  // namespace

void add_to_group(Checkpoint& checkpoint, std::size_t head, const std::vector<Group::Member>& members) {
    auto group = std::ranges::lower_bound(checkpoint.groups, head, {}, &Group::head);
    if (group == checkpoint.groups.end() || group->head != head) {
        group = checkpoint.groups.insert(group, Group{.head = head});
    }
    std::ranges::copy(members, std::back_inserter(group->members));
}

void group_by_shape(Checkpoint& checkpoint, std::vector<UnnamedState> states,
                    const std::vector<std::size_t>& weights) {
    std::map<Shape, StatePool> by_shape;
    for (const std::size_t weight : weights) {
        by_shape[checkpoint.variables[weight].shape].weights.push_back(weight);
    }
    // State with no weight's shape is flattened or fused. It may belong to any weight that has no other
    // state.
    StatePool rest;
    for (auto& [state, shape] : states) {
        const auto pool = shape ? by_shape.find(*shape) : by_shape.end();
        if (pool == by_shape.end()) {
            state.likely.reset();
        }
        (pool != by_shape.end() ? pool->second : rest).states.push_back(std::move(state));
    }
    for (StatePool& pool : by_shape | std::views::values) {
        if (pool.states.empty()) {
            std::ranges::copy(pool.weights, std::back_inserter(rest.weights));
        } else if (pool.states.size() == 1 && pool.weights.size() == 1) {
            add_to_group(checkpoint, pool.weights[0], pool.states[0].slots);
        } else {
            add_pool(checkpoint, std::move(pool));
        }
    }
    if (!rest.states.empty() && !rest.weights.empty()) {
        add_pool(checkpoint, std::move(rest));
    }
}

std::set<std::size_t> pooled_slots(const Checkpoint& checkpoint) {
    std::set<std::size_t> slots;
    for (const StatePool& pool : checkpoint.pools) {
        for (const StatePool::State& state : pool.states) {
            std::ranges::transform(state.slots, std::inserter(slots, slots.end()), &Group::Member::variable);
        }
    }
    return slots;
}

Checkpoint without_likely_slots(Checkpoint checkpoint) {
    const std::set<std::size_t> slots = pooled_slots(checkpoint);
    for (Group& group : checkpoint.groups) {
        std::erase_if(group.members,
                      [&slots](const Group::Member& member) { return slots.contains(member.variable); });
    }
    std::erase_if(checkpoint.groups, [](const Group& group) { return group.members.empty(); });
    return checkpoint;
}

const Group::Member* second_moment_in(const Group& group) {
    static const RE2 names(
        R"((?i)(?:.*[/_])?(?:exp_avg_sq|moment2|adam_1|adamw_1|adam_v|lamb_v|v|nu|sum_of_squares|square_avg|mean_square|rms|rmsprop|sum|adagrad|accumulator)(?:_0)?)",
        RE2::Latin1);
    const auto has_label = [&group](std::string_view ending) {
        return std::ranges::any_of(
            group.members, [ending](const Group::Member& member) { return member.label.ends_with(ending); });
    };
    const auto found = std::ranges::find_if(group.members, [&](const Group::Member& member) {
        // Keras calls Adam's moments `momentum` and `velocity`. Paddle's SGD has only a `velocity`.
        return member.kind == Group::Kind::OptimizerState &&
               (RE2::FullMatch(member.label, names) ||
                (member.label.ends_with("velocity") && has_label("momentum")));
    });
    return found != group.members.end() ? &*found : nullptr;
}

}  // namespace ckptscope
