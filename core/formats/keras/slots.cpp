#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/formats/keras/model_order.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope::keras {
namespace {

using Labels = std::vector<std::string_view>;

/// An optimizer stores blocks with one slot for each weight, then `interleaved` slots weight by weight, and
/// then further blocks.
struct SlotOrder {
    Labels before;
    Labels interleaved;
    Labels after;

    std::size_t size() const { return before.size() + interleaved.size() + after.size(); }
};

/// The orders that this optimizer may have, the one with the fewest slots first.
std::vector<SlotOrder> orders_of(const OptimizerVariables& optimizer) {
    static const std::map<std::string_view, std::vector<SlotOrder>> known = {
        {"adam", {{{}, {"momentum", "velocity"}, {}}, {{}, {"momentum", "velocity"}, {"velocity_hat"}}}},
        {"adamax", {{{}, {"momentum", "norm"}, {}}}},
        {"adadelta", {{{}, {"accumulated_grad", "accumulated_delta_var"}, {}}}},
        {"ftrl", {{{}, {"accumulator", "linear"}, {}}}},
        {"adagrad", {{{}, {"accumulator"}, {}}}},
        {"sgd", {{{}, {"momentum"}, {}}}},
        {"rmsprop",
         {{{}, {"velocity"}, {}},
          {{}, {"velocity"}, {"momentum"}},
          {{}, {"velocity"}, {"momentum", "average_gradient"}}}},
    };
    const std::string& kind = optimizer.kind;
    const nlohmann::json& config = *optimizer.config;
    static const std::map<std::string_view, std::string_view> relatives = {
        {"adamw", "adam"}, {"nadam", "adam"}, {"lamb", "adam"}, {"lion", "sgd"}};
    const std::string_view family = relatives.contains(kind) ? relatives.at(kind) : kind;
    if (!known.contains(family)) {
        return {{{}, {"slot_1"}, {}},
                {{}, {"slot_1", "slot_2"}, {}},
                {{}, {"slot_1"}, {"slot_2"}},
                {{}, {"slot_1", "slot_2"}, {"slot_3"}}};
    }
    std::vector<SlotOrder> own = known.at(family);
    if (member_of(config, "momentum") == 0 && (family == "sgd" || family == "rmsprop")) {
        own = family == "sgd"
                  ? std::vector<SlotOrder>{{}, own[0]}
                  : std::vector<SlotOrder>{own[0], {{}, own[0].interleaved, {"average_gradient"}}};
    }
    std::vector<Labels> prefixes = {{}, {"average"}, {"average", "gradient_accumulator"}};
    if (config.contains("use_ema")) {
        prefixes = {member_of(config, "use_ema") == true ? Labels{"average"} : Labels()};
        if (member_of(config, "gradient_accumulation_steps").is_number()) {
            prefixes[0].emplace_back("gradient_accumulator");
        }
    }
    std::vector<SlotOrder> orders;
    for (const Labels& prefix : prefixes) {
        for (SlotOrder order : own) {
            order.before = prefix;
            orders.push_back(std::move(order));
        }
    }
    std::ranges::stable_sort(orders, {}, &SlotOrder::size);
    return orders;
}

class SlotGrouper {
public:
    explicit SlotGrouper(Checkpoint& checkpoint) : checkpoint_(&checkpoint) {
        for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
            if (const Variable& variable = checkpoint.variables[index]; is_float_parameter(variable)) {
                (variable.shape.empty() ? scalars_ : unplaced_).weights.push_back(index);
                ++shapes_[variable.shape];
            }
        }
    }

    void add(const OptimizerVariables& optimizer) {
        std::vector<std::size_t> slots;
        // After the iteration and the learning rate, a scalar may be the slot of a scalar weight.
        for (std::size_t number = 0; const std::size_t index : optimizer.variables) {
            if (!shape_of(index).empty()) {
                slots.push_back(index);
            } else if (++number > 1 && (number > 2 || !slots.empty())) {
                scalars_.states.push_back(state_of({{.variable = index, .label = "slot"}}));
            }
        }
        const bool is_stripped = slots.size() == optimizer.variables.size();
        const std::vector<SlotOrder> orders =
            is_stripped ? std::vector<SlotOrder>{{{}, {"average"}, {}}} : orders_of(optimizer);
        std::vector<UnnamedState> states = states_in(slots, orders, Factors::None);
        if (states.empty()) {
            states = states_in(slots, orders, Factors::Possible);
        }
        for (const std::size_t slot : states.empty() ? slots : std::vector<std::size_t>()) {
            unplaced_.states.push_back(state_of({{.variable = slot, .label = "slot"}}));
        }
        if (!optimizer.path.ends_with("/inner_optimizer") ||
            !std::ranges::equal(states, states_, {}, &UnnamedState::shape, &UnnamedState::shape)) {
            std::ranges::move(states, std::back_inserter(states_));
            return;
        }
        for (std::size_t number = 0; number < states.size(); ++number) {
            for (Group::Member& slot : states[number].state.slots) {
                slot.label.insert(0, "inner_optimizer/");
                states_[number].state.slots.push_back(std::move(slot));
            }
        }
    }

    /// With several optimizers, it is not known which part of the model each one trains.
    void finish(std::optional<Layer> trained) && {
        const std::set<std::size_t> settled =
            trained ? follow_model_order(*checkpoint_, *std::move(trained), states_)
                    : std::set<std::size_t>();
        std::vector<UnnamedState> open;
        for (UnnamedState& each : states_) {
            if (each.state.likely && settled.contains(*each.state.likely)) {
                add_to_group(*checkpoint_, *each.state.likely, each.state.slots);
            } else {
                open.push_back(std::move(each));
            }
        }
        std::vector<std::size_t> weights;
        std::ranges::set_difference(unplaced_.weights, settled, std::back_inserter(weights));
        group_by_shape(*checkpoint_, std::move(open), weights);
        for (StatePool* pool : {&scalars_, &unplaced_}) {
            if (!pool->states.empty() && !pool->weights.empty()) {
                checkpoint_->pools.push_back(std::move(*pool));
            }
        }
    }

private:
    /// LoRA's factors have slots, but are merged into their kernel when it is saved.
    enum class Factors : std::uint8_t { None, Possible };

    const Shape& shape_of(std::size_t variable) const { return checkpoint_->variables[variable].shape; }

    StatePool::State state_of(std::vector<Group::Member> slots) const {
        return {.key = std::string(base_name(checkpoint_->variables[slots[0].variable].name)),
                .slots = std::move(slots)};
    }

    /// By the order with the fewest slots that fits. Empty if another with as many would group them
    /// differently.
    std::vector<UnnamedState> states_in(const std::vector<std::size_t>& slots,
                                        const std::vector<SlotOrder>& orders, Factors factors) const {
        const auto variables_of = [](const UnnamedState& each) {
            std::set<std::size_t> variables;
            std::ranges::transform(each.state.slots, std::inserter(variables, variables.end()),
                                   &Group::Member::variable);
            return variables;
        };
        std::vector<UnnamedState> found;
        for (const SlotOrder& order : orders) {
            std::vector<UnnamedState> states = states_in(slots, order, factors);
            if (found.empty()) {
                found = std::move(states);
            } else if (states.size() == found.size() &&
                       !std::ranges::equal(states, found, {}, variables_of, variables_of)) {
                return {};
            }
        }
        return found;
    }

    /// One state for each trained weight. Empty unless the slots' shapes fit this order and the model's
    /// weights.
    std::vector<UnnamedState> states_in(const std::vector<std::size_t>& slots, const SlotOrder& order,
                                        Factors factors) const {
        if (order.size() == 0 || slots.size() % order.size() != 0) {
            return {};
        }
        const std::size_t count = slots.size() / order.size();
        const std::size_t run = order.interleaved.size();
        std::map<Shape, std::size_t> used;
        std::vector<UnnamedState> states;
        for (std::size_t weight = 0; weight < count; ++weight) {
            std::vector<Group::Member> own;
            const auto take = [&](const Labels& labels, std::size_t first, std::size_t step) {
                for (std::size_t number = 0; const std::string_view label : labels) {
                    own.push_back(
                        {.variable = slots[first + (step * number++)],
                         .label = std::string(label),
                         .kind = label == "average" ? Group::Kind::Average : Group::Kind::OptimizerState});
                }
            };
            take(order.interleaved, (order.before.size() * count) + (weight * run), 1);
            take(order.before, weight, count);
            take(order.after, ((order.before.size() + run) * count) + weight, count);
            const Shape& shape = shape_of(own[0].variable);
            const auto has_it = [&](const Group::Member& slot) { return shape_of(slot.variable) == shape; };
            const bool fits = shapes_.contains(shape) ? ++used[shape] <= shapes_.at(shape)
                                                      : factors == Factors::Possible && shape.size() > 1;
            if (!std::ranges::all_of(own, has_it) || !fits) {
                return {};
            }
            states.push_back({.state = state_of(std::move(own)), .shape = shape});
        }
        return states;
    }

    Checkpoint* checkpoint_;
    /// Of all weights, the frozen ones too.
    std::map<Shape, std::size_t> shapes_;

    std::vector<UnnamedState> states_;
    StatePool scalars_;
    /// The slots of an optimizer whose order is unknown, which may belong to any weight.
    StatePool unplaced_;
};

void name_counters(Checkpoint& checkpoint, const OptimizerVariables& optimizer) {
    const auto scalars =
        std::ranges::find_if(optimizer.variables,
                             [&](std::size_t index) { return !checkpoint.variables[index].shape.empty(); }) -
        optimizer.variables.begin();
    for (std::ptrdiff_t number = 0; const std::size_t index : optimizer.variables) {
        Variable& variable = checkpoint.variables[index];
        variable.role = Role::OptimizerState;
        const bool is_float = kind_of(variable.dtype) == DTypeKind::Float;
        if (number == 0 && scalars > 0 && !is_float && is_numeric(variable.dtype)) {
            variable.friendly_name = join_path(optimizer.path, "iteration");
            checkpoint.step_counter = index;
        } else if (number == 1 && scalars == 2 && is_float) {
            variable.friendly_name = join_path(optimizer.path, "learning_rate");
        }
        variable.is_named_by_position = !variable.friendly_name.empty();
        ++number;
    }
}

}  // namespace

void group_slots(Checkpoint& checkpoint, const std::vector<OptimizerVariables>& optimizers, Layer model) {
    std::ranges::for_each(optimizers, std::bind_front(name_counters, std::ref(checkpoint)));
    SlotGrouper grouper(checkpoint);
    std::ranges::for_each(optimizers, std::bind_front(&SlotGrouper::add, &grouper));
    const auto is_outermost = [](const OptimizerVariables& optimizer) {
        return !optimizer.path.ends_with("/inner_optimizer");
    };
    std::move(grouper).finish(std::ranges::count_if(optimizers, is_outermost) == 1
                                  ? std::optional(std::move(model))
                                  : std::nullopt);

    const std::set<std::size_t> pooled = pooled_slots(checkpoint);
    for (const Group& group : checkpoint.groups) {
        for (const Group::Member& member : group.members) {
            if (Variable& slot = checkpoint.variables[member.variable]; !pooled.contains(member.variable)) {
                slot.friendly_name = join_path(checkpoint.variables[group.head].display_name(), member.label);
                slot.is_named_by_position = true;
            }
        }
    }
}

}  // namespace ckptscope::keras
