#include "core/formats/tensorflow/roles.h"

#include <re2/re2.h>

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/codec/message.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/formats/tensorflow/object_graph.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/io/folder.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::tensorflow {
namespace {

constexpr std::string_view kValueSuffix = "/.ATTRIBUTES/VARIABLE_VALUE";

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// An object's key without its markers and escapes.
std::string friendly_key(std::string_view key) {
    if (key.ends_with(kValueSuffix)) {
        key.remove_suffix(kValueSuffix.size());
    }
    std::string name;
    while (!key.empty()) {
        std::size_t taken = 1;
        char shown = key.front();
        if (key.starts_with(kAttributes) || key.starts_with(kSlotMark)) {
            taken = key.find('/', 1) + 1;
        } else if (key.starts_with("..") || key.starts_with(".S")) {
            taken = 2;
            shown = key[1] == 'S' ? '/' : '.';
        }
        name += shown;
        key.remove_prefix(taken);
    }
    return name;
}

void read_program_names(Checkpoint& checkpoint, const Variable& stored_graph, JobContext& job) {
    wire::ObjectGraph graph;
    try {
        ReadContext context(job);
        if (stored_graph.dtype != DType::String || !stored_graph.shape.empty() ||
            stored_graph.bytes() > limits::kMetadataBytes ||
            !parse_binary(read_box(stored_graph, {}, context).string(0), graph)) {
            throw damaged(checkpoint.path, "it does not parse").in_variable(stored_graph.name);
        }
    } catch (const Error& error) {
        Problem problem = error.problem();
        problem.cause += ", so the names that the program gave its variables are unknown";
        checkpoint.findings.push_back(Finding::warning(std::move(problem)));
        return;
    }
    for (const wire::ObjectGraph::Object& node : graph.nodes()) {
        for (const wire::ObjectGraph::Attribute& attribute : node.attributes()) {
            if (const std::optional<std::size_t> index = checkpoint.index_of(attribute.checkpoint_key())) {
                checkpoint.variables[*index].program_name = attribute.full_name();
            }
        }
    }
    checkpoint.facts.push_back({.name = "Object graph",
                                .value = count_of(static_cast<std::uint64_t>(graph.nodes_size()), "object")});
}

/// Keras keys an optimizer's state, and even the model's weights, by position in a list of the optimizer.
bool is_positional(const Variable& variable, std::string_view list) {
    return base_name(parent_path(variable.display_name())) == list &&
           parse_number<std::size_t>(base_name(variable.display_name()));
}

bool says_only_a_position(const Variable& variable) {
    static const RE2 positional(
        R"((?:variables|weights)/\d+$|/_(?:operations|layers)/\d+/|layer_with_weights-\d+/)");
    return RE2::PartialMatch(variable.display_name(), positional);
}

/// Whether it lies below a Keras optimizer, which the user may have given any name: `opt/_variables/2`.
bool is_below_an_optimizer(const Checkpoint& checkpoint, const Variable& variable) {
    const std::string& name = variable.friendly_name;
    if (name.empty() || contains(name, "optimizer/") ||
        (contains(name, "optimizer") && is_positional(variable, "_variables"))) {
        return !name.empty();
    }
    std::string_view object =
        folder_of(std::string_view(variable.name).substr(0, variable.name.find(kAttributes)));
    object = base_name(object) == "_variables" ? folder_of(object) : object;
    const auto has = [&](std::string_view child) {
        return checkpoint.index_of(join_path(object, child).append(kValueSuffix)).has_value();
    };
    return !object.empty() &&
           (has("_iterations") || (has("iterations") && (has("_learning_rate") || has("_variables/1"))) ||
            (has("iter") && has("decay")));
}

/// Keras 3 records no slots, but names one `adam/net_out_bias_momentum` after the weight `net/out/bias`.
void find_keras_slots(Checkpoint& checkpoint, SlotOwners& slots) {
    std::map<std::string, std::vector<std::size_t>, std::less<>> weights;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        std::string flat_name = checkpoint.variables[index].program_name;
        std::ranges::replace(flat_name, '/', '_');
        weights[flat_name].push_back(index);
    }
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& slot = checkpoint.variables[index];
        if (!is_positional(slot, "_variables") || slot.role != Role::OptimizerState) {
            continue;
        }
        const std::string_view name = base_name(slot.program_name);
        for (std::size_t cut = name.rfind('_'); cut != std::string_view::npos && cut > 0;
             cut = name.rfind('_', cut - 1)) {
            const auto owner = weights.find(name.substr(0, cut));
            if (owner != weights.end() && owner->second.size() == 1) {
                slots[index] = {.variable = owner->second.front(),
                                .label = std::string(name.substr(cut + 1))};
                break;
            }
        }
    }
}

/// The owner of a slot that an object checkpoint keys below its weight.
std::optional<Group::Member> owner_by_key(const Checkpoint& checkpoint, const Variable& slot) {
    const std::size_t mark = slot.name.find(kSlotMark);
    const std::optional<std::size_t> owner =
        mark != std::string::npos ? checkpoint.index_of(slot.name.substr(0, mark).append(kValueSuffix))
                                  : std::nullopt;
    if (!owner) {
        return std::nullopt;
    }
    return Group::Member{.variable = *owner, .label = std::string(base_name(slot.display_name()))};
}

/// A variant or a resource that is not a variable's value, such as an iterator. An unknown dtype does not
/// count, since it may hold weights.
bool is_runtime_state(const Variable& variable) {
    constexpr int kResource = 20;
    return (variable.opaque_type == kResource || variable.opaque_type == kVariantType) &&
           !variable.name.ends_with(kValueSuffix);
}

void group_slots(Checkpoint& checkpoint, const SlotOwners& slots) {
    std::map<std::size_t, Group> groups;
    for (const auto& [slot, owner] : slots) {
        checkpoint.variables[slot].role = Role::OptimizerState;
        if (!slots.contains(owner.variable)) {
            groups.try_emplace(owner.variable, Group{.head = owner.variable})
                .first->second.members.push_back(
                    {.variable = slot,
                     .label = owner.label,
                     .kind = owner.label == "average" ||
                                     base_name(owner.label).starts_with("ExponentialMovingAverage")
                                 ? Group::Kind::Average
                                 : Group::Kind::OptimizerState});
        }
    }
    for (auto& [head, group] : groups) {
        checkpoint.groups.push_back(std::move(group));
    }
}

Role role_by_name(const Checkpoint& checkpoint, const Variable& variable) {
    const std::string& name = variable.display_name();
    if (variable.count() == 1 && (contains(name, "beta1_power") || contains(name, "beta2_power"))) {
        return Role::OptimizerState;
    }
    // Under Keras 3 the model's own weights can be keyed below the optimizer, so that name alone proves
    // nothing.
    const bool may_be_state = !is_positional(variable, "_trainable_variables") &&
                              (variable.shape.empty() || is_positional(variable, "_variables"));
    if (contains(variable.name, kSlotMark) || is_named_as_optimizer_state(variable) ||
        (may_be_state && is_below_an_optimizer(checkpoint, variable))) {
        return Role::OptimizerState;
    }
    if (variable.dtype == DType::Opaque) {
        return is_runtime_state(variable) ? Role::Bookkeeping : Role::Weight;
    }
    const DTypeKind kind = kind_of(variable.dtype);
    const bool is_counter =
        variable.shape.empty() && (kind == DTypeKind::Signed || kind == DTypeKind::Unsigned);
    return is_counter || !is_numeric(variable.dtype) ? Role::Bookkeeping : Role::Weight;
}

/// The first variable with one of these names that holds a single number.
std::optional<std::size_t> find_counter(const Checkpoint& checkpoint,
                                        std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        for (const std::string_view suffix : {std::string_view(), kValueSuffix}) {
            const std::optional<std::size_t> index = checkpoint.index_of(std::string(name).append(suffix));
            if (index && checkpoint.variables[*index].count() == 1 &&
                is_numeric(checkpoint.variables[*index].dtype)) {
                return index;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

void assign_roles(Checkpoint& checkpoint, JobContext& job) {
    SlotOwners slots = slots_by_name(checkpoint);
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        Variable& variable = checkpoint.variables[index];
        if (contains(variable.name, kAttributes)) {
            variable.friendly_name = friendly_key(variable.name);
        }
        variable.role = role_by_name(checkpoint, variable);
        if (std::optional<Group::Member> owner = owner_by_key(checkpoint, variable)) {
            slots[index] = *std::move(owner);
        }
    }
    if (const std::optional<std::size_t> graph = checkpoint.index_of(kObjectGraphKey)) {
        const Variable& stored = checkpoint.variables[*graph];
        checkpoint.manifest = stored.dtype == DType::String && stored.shape.empty() ? graph : std::nullopt;
        read_program_names(checkpoint, stored, job);
        find_keras_slots(checkpoint, slots);
        for (Variable& variable : checkpoint.variables) {
            if (contains(variable.program_name, "/") && says_only_a_position(variable)) {
                variable.friendly_name = variable.program_name;
                variable.is_named_by_position = true;
            }
        }
    }
    group_slots(checkpoint, slots);
    checkpoint.step_counter =
        find_counter(checkpoint, {"global_step", "step", "optimizer/iter", "optimizer/_iterations",
                                  "optimizer/iterations", "train_step"});
    checkpoint.save_counter = find_counter(checkpoint, {"save_counter"});
}

}  // namespace ckptscope::tensorflow
