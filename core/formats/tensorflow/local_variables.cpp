#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "core/formats/tensorflow/graph_files.h"
#include "core/formats/tensorflow/node_view.h"

namespace ckptscope::tensorflow {
namespace {

constexpr FieldKey kCollections{4, "collection_def"};
constexpr FieldKey kNodeList{1, "node_list"};
constexpr FieldKey kBytesList{2, "bytes_list"};
constexpr FieldKey kValue{1, "value"};
constexpr FieldKey kVariableName{1, "variable_name"};

std::set<std::string, std::less<>> nodes_in(const MessageView& meta_graph, std::string_view collection,
                                            const std::string& path) {
    const MessageView members = meta_graph.lookup(kCollections, collection).value_or(MessageView());
    std::vector<std::string> tensors = members.message(kNodeList).strings(kValue);
    for (std::string& definition : members.message(kBytesList).strings(kValue)) {
        const MessageFile variable{.path = path, .bytes = std::move(definition)};
        tensors.push_back(variable.root().bytes(kVariableName));
    }
    std::set<std::string, std::less<>> nodes;
    for (const std::string& tensor : tensors) {
        nodes.emplace(Input::parse(tensor).node);
    }
    return nodes;
}

/// The variable that an input is, or that it reads.
const GraphNode::Holds* variable_at(const GraphScope& scope, Port port) {
    constexpr int kFurthest = 4;
    for (int step = 0; step < kFurthest && port.is_connected(); ++step) {
        const GraphNode& node = scope.nodes[port.node];
        if (node.as<GraphNode::Relay>() == nullptr || node.inputs.empty()) {
            return node.as<GraphNode::Holds>();
        }
        port = node.inputs[0];
    }
    return nullptr;
}

/// The variables that some nodes take as inputs.
std::set<std::size_t> inputs_of(const GraphScope& scope,
                                const std::function<bool(const GraphNode&)>& is_wanted) {
    std::set<std::size_t> variables;
    for (const GraphNode& node : scope.nodes) {
        for (const Port& input : is_wanted(node) ? std::span(node.inputs) : std::span<const Port>()) {
            if (const GraphNode::Holds* holds = variable_at(scope, input)) {
                variables.insert(holds->variable);
            }
        }
    }
    return variables;
}

/// The variable that an op such as Assign changes.
const GraphNode::Holds* target_of(const GraphScope& scope, const GraphNode& node) {
    return node.inputs.empty() ? nullptr : variable_at(scope, node.inputs[0]);
}

/// The variables of each `init` op, which has a NoOp of its own for each of several devices.
std::vector<std::set<std::size_t>> initialised_together(const GraphScope& scope) {
    static const RE2 initialiser(R"((?:.*/)?init(?:_\d+)?)", RE2::Latin1);
    std::vector<std::set<std::size_t>> groups;
    std::vector<bool> is_seen(scope.nodes.size());
    for (const GraphNode& root : scope.nodes) {
        if (root.op != "NoOp" || !RE2::FullMatch(root.name, initialiser)) {
            continue;
        }
        std::set<std::size_t>& group = groups.emplace_back();
        for (std::vector<std::uint32_t> pending = root.controls; !pending.empty();) {
            const std::uint32_t index = pending.back();
            pending.pop_back();
            if (index == Port::kNowhere) {
                continue;
            }
            const GraphNode& node = scope.nodes[index];
            if (const GraphNode::Holds* target = target_of(scope, node)) {
                group.insert(target->variable);
            } else if (node.op == "NoOp" && !is_seen[index]) {
                is_seen[index] = true;
                std::ranges::copy(node.controls, std::back_inserter(pending));
            }
        }
    }
    return groups;
}

}  // namespace

void exempt_listed_locals(const MessageView& meta_graph, Graph& graph) {
    const auto locals = nodes_in(meta_graph, "local_variables", graph.info.path);
    for (GraphVariable& variable : graph.variables) {
        if (locals.contains(variable.name)) {
            variable.exemption = "it is a local variable";
        }
    }
}

void exempt_unused_handles(Graph& graph) {
    const std::set<std::size_t> used = inputs_of(
        graph.scopes[0], [](const GraphNode& node) { return node.as<GraphNode::Calls>() != nullptr; });
    for (std::size_t index = 0; index < graph.variables.size(); ++index) {
        if (!used.contains(index)) {
            graph.variables[index].exemption = "no function of the model uses this handle";
        }
    }
}

void exempt_likely_locals(Graph& graph) {
    static const RE2 counter(
        R"(.*/(?:total|count|total_tensor|total_confusion_matrix|(?:true|false)_(?:posi|nega)tives)(?:_\d+)?)",
        RE2::Latin1);
    const GraphScope& main = graph.scopes[0];
    std::set<std::string_view> keys;
    for (const SaveNode& save : graph.saves) {
        for (const SaveNode::Value& value : save.values) {
            keys.insert(value.key);
        }
    }
    std::set<std::size_t> global =
        inputs_of(main, [](const GraphNode& node) { return node.op.find("Apply") != std::string::npos; });
    // A program initialises its global variables with one op, and its local ones with another.
    const std::vector<std::set<std::size_t>> groups = initialised_together(main);
    std::set<std::size_t> apart;
    for (const std::set<std::size_t>& group : groups) {
        const bool is_global = std::ranges::any_of(group, [&](std::size_t index) {
            return global.contains(index) || keys.contains(graph.variables[index].usual_key);
        });
        (is_global ? global : apart).insert(group.begin(), group.end());
    }
    const bool has_global_group = !global.empty();
    for (std::size_t index = 0; index < graph.variables.size(); ++index) {
        GraphVariable& variable = graph.variables[index];
        if (global.contains(index)) {
            continue;
        }
        if (has_global_group && apart.contains(index)) {
            variable.exemption = "it is probably local, since it is initialised separately from the model";
        } else if (RE2::FullMatch(variable.name, counter)) {
            variable.exemption = "it is probably local, since it is named like a metric's counter";
        }
    }
}

}  // namespace ckptscope::tensorflow
