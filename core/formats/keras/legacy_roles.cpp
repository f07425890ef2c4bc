#include <algorithm>
#include <map>

#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/keras/roles.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope::keras {
namespace {

constexpr std::string_view kWeightsGroup = "model_weights/";
constexpr std::string_view kOptimizerGroup = "optimizer_weights/";

/// Keras 3 joins the parts of a weight's name with `_` in its slots' names, and Keras 2 with `/`.
std::string flattened(std::string name) {
    std::ranges::replace(name, '/', '_');
    return name;
}

using WeightsByName = std::multimap<std::string, std::size_t, std::less<>>;

/// The weight whose name is the longest part of the slot's, and the rest as a label: `Adam/m/dense/bias`,
/// `Adam/dense/bias/m` and `adam/dense_bias_momentum` all name `dense/bias`.
std::optional<std::pair<std::size_t, std::string>> weight_named_in(const std::string& slot,
                                                                   const WeightsByName& weights) {
    constexpr std::size_t kMostOtherWords = 6;
    const std::string name = flattened(slot);
    std::vector<std::size_t> starts = {0};
    for (std::size_t at = name.find('_'); at != std::string::npos; at = name.find('_', at + 1)) {
        starts.push_back(at + 1);
    }
    starts.push_back(name.size() + 1);
    for (std::size_t others = 1; others <= kMostOtherWords && others + 1 < starts.size(); ++others) {
        for (std::size_t before = 0; before <= others; ++before) {
            const std::size_t end = starts[starts.size() - 1 - (others - before)];
            const std::string_view part =
                std::string_view(name).substr(starts[before], end - 1 - starts[before]);
            if (weights.count(part) == 1) {
                const std::string prefix = slot.substr(0, std::max<std::size_t>(starts[before], 1) - 1);
                return std::pair(weights.find(part)->second,
                                 end < name.size() ? name.substr(end) : std::string(base_name(prefix)));
            }
        }
    }
    return std::nullopt;
}

}  // namespace

void assign_legacy_roles(Checkpoint& checkpoint) {
    WeightsByName weights;
    StatePool unnamed;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        Variable& variable = checkpoint.variables[index];
        if (variable.name.starts_with(kOptimizerGroup)) {
            variable.role = Role::OptimizerState;
            continue;
        }
        // The weight's own name follows the name of its layer.
        const std::size_t layer = variable.name.starts_with(kWeightsGroup) ? kWeightsGroup.size() : 0;
        const std::string own =
            without_ending(variable.name.substr(variable.name.find('/', layer) + 1), ":0");
        variable.friendly_name =
            own.find('/') != std::string::npos ? own : without_ending(variable.name.substr(layer), ":0");
        weights.emplace(flattened(own), index);
        if (is_float_parameter(variable)) {
            unnamed.weights.push_back(index);
        }
    }
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& slot = checkpoint.variables[index];
        if (slot.role != Role::OptimizerState) {
            continue;
        }
        const std::string name = without_ending(slot.name.substr(kOptimizerGroup.size()), ":0");
        if (const auto found = weight_named_in(name, weights)) {
            add_to_group(
                checkpoint, found->first,
                {{.variable = index,
                  .label = found->second,
                  .kind = found->second == "average" ? Group::Kind::Average : Group::Kind::OptimizerState}});
        } else if (!slot.shape.empty()) {
            unnamed.states.push_back({.key = name, .slots = {{.variable = index, .label = "slot"}}});
        } else if (ends_with_any(name, {"iter", "iteration", "iterations"}) && is_numeric(slot.dtype)) {
            checkpoint.step_counter = index;
        }
    }
    if (!unnamed.states.empty() && !unnamed.weights.empty()) {
        checkpoint.pools.push_back(std::move(unnamed));
    }
}

}  // namespace ckptscope::keras
