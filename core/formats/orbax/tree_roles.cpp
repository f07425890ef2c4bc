#include "core/formats/orbax/tree_roles.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/base/text.h"
#include "core/formats/endings.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope::orbax {
namespace {

/// Flax NNX ends every name in `.value`.
std::string_view without_value(std::string_view name) {
    return name.substr(0, name.size() - (name.ends_with(".value") ? 6 : 0));
}

bool is_an_average(std::string_view name) {
    static const RE2 average(R"((?:^|[._])(?:ema|polyak)[._])", RE2::Latin1);
    return RE2::PartialMatch(name, average);
}

bool is_no_parameter(std::string_view name) {
    static const RE2 other(
        R"((?i)(?:^|\.)(?:batch_stats|cache|intermediates|target_params)\.|(?:batch_?norm|bn)\w*\.(?:mean|var)$)",
        RE2::Latin1);
    return RE2::PartialMatch(without_value(name), other);
}

bool is_bookkeeping(const Variable& variable) {
    static const RE2 named(R"((?:^|\.)(?:\w*rngs?|\w*rng_key|metrics|data_iter\w*)(?:\.|$)|_random_key\.)",
                           RE2::Latin1);
    static const RE2 in_the_model(R"((?:^|\.)(?:params|model)\.)", RE2::Latin1);
    const bool is_float = kind_of(variable.dtype) == DTypeKind::Float;
    const bool is_a_key = variable.dtype == DType::UInt32 && variable.count() <= 4;
    return RE2::PartialMatch(variable.name, named) || is_a_key ||
           (variable.shape.empty() && (!is_float || !RE2::PartialMatch(variable.name, in_the_model)));
}

std::size_t shared_start(std::string_view a, std::string_view b) {
    return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

/// A slot's name ends as its weight's does: `opt_state.0.mu.dense.kernel` and `params.dense.kernel`.
class WeightsByEnding {
public:
    explicit WeightsByEnding(const Checkpoint& checkpoint) : checkpoint_(&checkpoint) {}

    void add(std::size_t weight) {
        const std::string_view name = without_value(checkpoint_->variables[weight].name);
        for (std::size_t start = 0; start != std::string_view::npos; start = next_key(name, start)) {
            by_ending_[name.substr(start)].push_back(weight);
        }
    }

    /// The weights that fit best, and the part of the name before their ending.
    std::pair<std::vector<std::size_t>, std::string_view> find(const Variable& slot) const {
        static const RE2 factored(R"((?:^|\.)v(?:_row|_col)?\.)", RE2::Latin1);
        const std::string_view name = without_value(slot.name);
        const bool may_differ = RE2::PartialMatch(name, factored);
        for (std::size_t start = next_key(name, 0); start != std::string_view::npos;
             start = next_key(name, start)) {
            const auto found = by_ending_.find(name.substr(start));
            std::vector<std::size_t> weights =
                found != by_ending_.end() ? found->second : std::vector<std::size_t>();
            std::erase_if(weights, [&](std::size_t weight) {
                return !may_differ && checkpoint_->variables[weight].shape != slot.shape;
            });
            if (!weights.empty()) {
                return {nearest(std::move(weights), name), name.substr(0, start - 1)};
            }
        }
        return {};
    }

private:
    static std::size_t next_key(std::string_view name, std::size_t start) {
        const std::size_t dot = name.find('.', start);
        return dot == std::string_view::npos ? dot : dot + 1;
    }

    /// `actor.opt_state` belongs to `actor.params`. And `params.bias` is meant before `params.head.bias`,
    /// whose own slot has the longer ending.
    std::vector<std::size_t> nearest(std::vector<std::size_t> weights, std::string_view slot) const {
        const auto nearness = [&](std::size_t weight) {
            const std::string_view name = checkpoint_->variables[weight].name;
            return std::pair(name.substr(0, shared_start(name, slot)).find_last_of("._") + 1,
                             -std::ranges::count(name, '.'));
        };
        const auto best = nearness(std::ranges::max(weights, {}, nearness));
        std::erase_if(weights, [&](std::size_t weight) { return nearness(weight) != best; });
        return weights;
    }

    const Checkpoint* checkpoint_;
    std::unordered_map<std::string_view, std::vector<std::size_t>> by_ending_;
};

/// "mu" for `opt_state.0.mu` and for `opt_state.0.mu.params`.
std::string label_in(std::string_view start) {
    const std::string own = without_ending(start, ".params");
    return own.substr(own.rfind('.') + 1);
}

void group_with_weights(Checkpoint& checkpoint) {
    WeightsByEnding weights(checkpoint);
    StatePool unplaced;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        if (is_float_parameter(checkpoint.variables[index])) {
            weights.add(unplaced.weights.emplace_back(index));
        }
    }
    std::map<std::vector<std::size_t>, std::vector<StatePool::State>> ambiguous;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& slot = checkpoint.variables[index];
        const bool is_state = slot.role == Role::OptimizerState;
        if (!is_state && (slot.role != Role::Weight || !is_an_average(slot.name))) {
            continue;
        }
        const auto [found, start] = weights.find(slot);
        // optax's own `ema` averages the updates, and not the weights.
        const Group::Member member{.variable = index,
                                   .label = label_in(start),
                                   .kind = is_state ? Group::Kind::OptimizerState : Group::Kind::Average};
        if (found.size() == 1) {
            add_to_group(checkpoint, found[0], {member});
        } else if (is_state && (!found.empty() || slot.count() > 1)) {
            (found.empty() ? unplaced.states : ambiguous[found])
                .push_back({.key = slot.name, .slots = {member}});
        }
    }
    for (auto& [candidates, states] : ambiguous) {
        checkpoint.pools.push_back({.states = std::move(states), .weights = candidates});
    }
    if (!unplaced.states.empty() && !unplaced.weights.empty()) {
        checkpoint.pools.push_back(std::move(unplaced));
    }
}

}  // namespace

bool is_optimizer_state(std::string_view name) {
    static const RE2 state(
        R"((?:^|\.)(?:\w*opt(?:imizer)?_?states?\w*|param_states)(?:\.|$)|(?:^|\.)\d+\.(?:mu|nu|trace|count|sum_of_squares|v_row|v_col)(?:\.|$))",
        RE2::Latin1);
    // An optimizer of NNX, or of the old flax.optim, holds its model and the step.
    static const RE2 in_an_optimizer(R"((?:^|\.)(?:\w*optimizer|opt)\.(\w+))", RE2::Latin1);
    std::string next;
    return RE2::PartialMatch(name, state) ||
           (RE2::PartialMatch(name, in_an_optimizer, &next) && next != "model" && next != "target" &&
            next != "params" && next != "step");
}

void assign_tree_roles(Checkpoint& checkpoint) {
    static const RE2 step(R"((?:.*\.)?(?:global_)?step)", RE2::Latin1);
    const bool has_own_weights = std::ranges::any_of(checkpoint.variables, [](const Variable& variable) {
        return variable.count() > 1 && !is_an_average(variable.name) && !is_optimizer_state(variable.name) &&
               !is_bookkeeping(variable);
    });
    std::vector<std::size_t> steps;
    for (std::size_t index = 0; Variable& variable : checkpoint.variables) {
        if (is_optimizer_state(variable.name)) {
            variable.role = Role::OptimizerState;
        } else if (is_bookkeeping(variable)) {
            variable.role = Role::Bookkeeping;
            const DTypeKind kind = kind_of(variable.dtype);
            if (variable.shape.empty() && (kind == DTypeKind::Signed || kind == DTypeKind::Unsigned) &&
                RE2::FullMatch(without_value(variable.name), step)) {
                steps.push_back(index);
            }
        }
        variable.counts_as_parameters =
            !is_no_parameter(variable.name) && !(has_own_weights && is_an_average(variable.name));
        ++index;
    }
    checkpoint.step_counter = steps.size() == 1 ? std::optional(steps[0]) : std::nullopt;
    if (has_own_weights) {
        group_with_weights(checkpoint);
    }
}

}  // namespace ckptscope::orbax
