#include <algorithm>
#include <array>
#include <utility>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/formats/tensorflow/roles.h"
#include "core/formats/tensorflow/tensor_wire.h"

// These checks run for every variable, so regular expressions would be too slow.
namespace ckptscope::tensorflow {
namespace {

std::string_view without_number(std::string_view name) {
    const std::size_t cut = name.rfind('_');
    return cut != std::string_view::npos && parse_number<std::uint64_t>(name.substr(cut + 1))
               ? name.substr(0, cut)
               : name;
}

/// `a/b` for `a/b/c`, and nothing for `c`.
std::string_view enclosing_scope(std::string_view name) {
    return name.substr(0, name.size() - std::min(name.size(), base_name(name).size() + 1));
}

bool names_a_keras_slot(std::string_view name) {
    constexpr auto kSlots = std::to_array<std::string_view>(
        {"m", "v", "vhat", "momentum", "rms", "mg", "accumulator", "linear", "accum_grad", "accum_var"});
    return std::ranges::count(kSlots, name) > 0;
}

/// A custom optimizer names its slots after its class. `Variable` is TensorFlow's name for unnamed weights.
bool looks_like_a_class(std::string_view name) {
    return name.size() >= 3 && name[0] >= 'A' && name[0] <= 'Z' && name != "Variable";
}

/// The variable with the slot's shape whose name is the longest suffix of the slot's scope. The text before
/// that suffix must pass `is_scope`.
std::optional<std::size_t> owner_in_scope(const Checkpoint& checkpoint, const Variable& slot,
                                          const std::function<bool(std::string_view)>& is_scope) {
    const std::string_view whole = enclosing_scope(slot.name);
    for (std::size_t start = 0; start < whole.size();
         start = std::min(whole.find('/', start), whole.size()) + 1) {
        const std::optional<std::size_t> owner = checkpoint.index_of(whole.substr(start));
        if (owner && checkpoint.variables[*owner].shape == slot.shape &&
            is_scope(whole.substr(0, std::max<std::size_t>(start, 1) - 1))) {
            return owner;
        }
    }
    return std::nullopt;
}

/// The variable whose name, followed by a number, starts the slot's name, if one of its parts fits the slot.
std::optional<std::size_t> owner_of_part(const Checkpoint& checkpoint, const Variable& slot) {
    const std::string_view scope = enclosing_scope(slot.name);
    if (slot.pieces.size() != 1 || scope.empty() || !is_digit(scope.back())) {
        return std::nullopt;
    }
    for (std::string_view name = enclosing_scope(scope); !name.empty(); name = enclosing_scope(name)) {
        const std::optional<std::size_t> owner = checkpoint.index_of(name);
        if (owner && std::ranges::any_of(checkpoint.variables[*owner].pieces, [&slot](const Piece& part) {
                return part.box.shape == slot.pieces[0].box.shape;
            })) {
            return owner;
        }
    }
    return std::nullopt;
}

bool names_a_v1_slot(std::string_view label) {
    return names_an_optimizer(label) || without_number(label) == "ExponentialMovingAverage";
}

}  // namespace

void shape_slots_of_parts(Checkpoint& checkpoint) {
    std::optional<Slicings> slicings;
    for (Variable& slot : checkpoint.variables) {
        if (slot.pieces.size() == 1 && slot.pieces[0].box.shape != slot.shape &&
            names_a_v1_slot(base_name(slot.name)) && owner_of_part(checkpoint, slot)) {
            if (!slicings) {
                slicings = dynamic_cast<const Slicings&>(*checkpoint.origin);
            }
            slicings->by_name[slot.name].whole_shape = std::exchange(slot.shape, slot.pieces[0].box.shape);
            slot.pieces[0].box = Box::whole(slot.shape);
        }
    }
    if (slicings) {
        checkpoint.origin = std::make_shared<Slicings>(*std::move(slicings));
    }
}

bool names_an_optimizer(std::string_view name) {
    constexpr auto kNames =
        std::to_array<std::string_view>({"Adam",        "AdamW",         "AdamWeightDecay", "Adamax",
                                         "AdaMax",      "AdamAsync",     "LazyAdam",        "Nadam",
                                         "Adagrad",     "AdagradDA",     "AdagradDecay",    "ProximalAdagrad",
                                         "Adadelta",    "Adafactor",     "Momentum",        "MomentumW",
                                         "SGD",         "RMSProp",       "RMSprop",         "Ftrl",
                                         "LAMB",        "LARSOptimizer", "adam_m",          "adam_v",
                                         "adafactor_m", "adafactor_v",   "adafactor_vr",    "adafactor_vc"});
    return std::ranges::count(kNames, without_number(name)) > 0;
}

bool is_named_as_optimizer_state(const Variable& variable) {
    constexpr auto kKerasSettings = std::to_array<std::string_view>(
        {"iter", "learning_rate", "decay", "beta_1", "beta_2", "momentum", "rho"});
    const std::string_view scope = enclosing_scope(variable.name);
    const std::string_view name = base_name(variable.name);
    if (variable.shape.empty()) {  // A scalar `Momentum` may also belong to batch normalization.
        return std::ranges::count(kKerasSettings, name) > 0 && names_an_optimizer(base_name(scope));
    }
    return !scope.empty() && names_an_optimizer(name);
}

SlotOwners slots_by_name(const Checkpoint& checkpoint) {
    const auto any_scope = [](std::string_view /*scope*/) { return true; };
    SlotOwners slots;
    std::map<std::string_view, SlotOwners> of_custom_optimizers;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& slot = checkpoint.variables[index];
        std::string_view label = base_name(slot.name);
        SlotOwners* found = &slots;
        std::optional<std::size_t> owner;
        if (names_a_v1_slot(label)) {
            owner = owner_in_scope(checkpoint, slot, any_scope);
            owner = owner ? owner : checkpoint.index_of(enclosing_scope(slot.name));
            if (const std::optional<std::size_t> whole =
                    owner ? std::nullopt : owner_of_part(checkpoint, slot)) {
                owner = whole;
                label = std::string_view(slot.name).substr(checkpoint.variables[*whole].name.size() + 1);
            }
        } else if (names_a_keras_slot(label)) {
            owner = owner_in_scope(checkpoint, slot, [](std::string_view scope) {
                return names_an_optimizer(base_name(scope));
            });
        } else if (looks_like_a_class(without_number(label))) {
            owner = owner_in_scope(checkpoint, slot, any_scope);
            found = owner ? &of_custom_optimizers[label] : found;
        }
        if (owner) {
            (*found)[index] = {.variable = *owner, .label = std::string(label)};
        }
    }
    for (auto& [label, found] : of_custom_optimizers) {
        if (found.size() > 1) {  // A single match may be a coincidence.
            slots.merge(found);
        }
    }
    return slots;
}

}  // namespace ckptscope::tensorflow
