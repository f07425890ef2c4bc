#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/formats/node_names.h"
#include "core/formats/tensorflow/graph_files.h"
#include "core/formats/tensorflow/node_view.h"

namespace ckptscope::tensorflow {
namespace {

constexpr FieldKey kNode{1, "node"};
constexpr FieldKey kLibrary{2, "library"};
constexpr FieldKey kFunction{1, "function"};
constexpr FieldKey kSignature{1, "signature"};
constexpr FieldKey kFunctionNode{3, "node_def"};
constexpr FieldKey kReturn{4, "ret"};
constexpr FieldKey kInputArgument{2, "input_arg"};
constexpr FieldKey kOutputArgument{3, "output_arg"};
constexpr FieldKey kName{1, "name"};
constexpr FieldKey kOp{2, "op"};
constexpr FieldKey kInput{3, "input"};
constexpr FieldKey kDevice{4, "device"};

enum class OpKind : std::uint8_t { Variable, Table, Relay, LoopBack, Save, ShardName, Call, Branch, Loop };

std::optional<OpKind> kind_of_op(std::string_view op) {
    using enum OpKind;
    static const std::unordered_map<std::string_view, OpKind> kinds = {{"Variable", Variable},
                                                                       {"VariableV2", Variable},
                                                                       {"VarHandleOp", Variable},
                                                                       {"KvVarHandleOp", Table},
                                                                       {"Identity", Relay},
                                                                       {"IdentityN", Relay},
                                                                       {"RefIdentity", Relay},
                                                                       {"Switch", Relay},
                                                                       {"RefSwitch", Relay},
                                                                       {"Enter", Relay},
                                                                       {"RefEnter", Relay},
                                                                       {"ReadVariableOp", Relay},
                                                                       {"KvResourceLookupResource", Relay},
                                                                       {"KvResourceExport", Relay},
                                                                       {"NextIteration", LoopBack},
                                                                       {"RefNextIteration", LoopBack},
                                                                       {"Save", Save},
                                                                       {"SaveSlices", Save},
                                                                       {"SaveV2", Save},
                                                                       {"SaveV3", Save},
                                                                       {"ShardedFilename", ShardName},
                                                                       {"PartitionedCall", Call},
                                                                       {"StatefulPartitionedCall", Call},
                                                                       {"If", Branch},
                                                                       {"StatelessIf", Branch},
                                                                       {"Case", Branch},
                                                                       {"StatelessCase", Branch},
                                                                       {"While", Loop},
                                                                       {"StatelessWhile", Loop}};
    const auto found = kinds.find(op);
    return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

/// The parts of a partitioned variable, and their slots, are stored under the name of the whole.
std::string without_part(std::string name) {
    static const RE2 part(R"(/part_\d+(/|$))", RE2::Latin1);
    RE2::Replace(&name, part, R"(\1)");
    return name;
}

/// "10 4 0,5:-" is rows 0 to 5 of a 10 × 4 variable.
void read_slice(std::string_view text, SaveNode::Value& value) {
    std::vector<std::string_view> words = split(text, ' ');
    if (words.size() < 2) {
        return;
    }
    std::vector<std::string> ranges;
    for (const std::string_view range : split(words.back(), ':')) {
        const std::vector<std::string_view> numbers = split(range, ',');
        const auto start = numbers.size() == 2 ? parse_number<std::uint64_t>(numbers[0]) : std::nullopt;
        const auto length = start ? parse_number<std::uint64_t>(numbers[1]) : std::nullopt;
        ranges.push_back(length ? fmt::format("{}:{}", *start, *start + *length) : ":");
    }
    words.pop_back();
    std::vector<std::int64_t> lengths;
    std::ranges::transform(words, std::back_inserter(lengths), [](std::string_view word) {
        return parse_number<std::int64_t>(word).value_or(-1);
    });
    value.slice = fmt::format("[{}]", fmt::join(ranges, ", "));
    value.full_shape = known_shape(lengths);
}

struct Function {
    std::size_t scope = 0;
    std::vector<std::string> outputs;
};

struct Context {
    Graph* graph;
    JobContext* job;
    std::map<std::string, Function, std::less<>> functions;
};

class ScopeReader {
public:
    ScopeReader(Context& context, std::size_t scope)
        : context_(&context), graph_(context.graph), scope_(&graph_->scopes[scope]) {}

    void read_main(const MessageView& graph_def) { read(graph_def, kNode, {}); }

    void read_function(const MessageView& function) {
        for (const MessageView& argument : function.message(kSignature).messages(kInputArgument)) {
            scope_->nodes.push_back({.name = argument.bytes(kName),
                                     .op = "argument",
                                     .role = GraphNode::Argument{scope_->nodes.size()}});
        }
        views_.resize(scope_->nodes.size());
        edges_.resize(scope_->nodes.size());
        std::map<std::string, std::string> returned;
        for (const MessageView& entry : function.messages(kReturn)) {
            returned[entry.bytes(kMapKey)] = entry.bytes(kMapValue);
        }
        std::vector<std::string> results;
        for (const std::string& output : context_->functions.at(scope_->name).outputs) {
            results.push_back(returned[output]);
        }
        read(function, kFunctionNode, results);
    }

private:
    void read(const MessageView& message, const FieldKey& nodes, const std::vector<std::string>& results) {
        for (const Field& field : message) {
            if (field.is(nodes)) {
                context_->job->advance(field.payload.size());
                add_node(field.message());
            }
        }
        NodeNames names(*scope_);
        for (std::size_t index = 0; index < edges_.size(); ++index) {
            GraphNode& node = scope_->nodes[index];
            for (const std::string& edge : edges_[index]) {
                const Input input = Input::parse(edge);
                const Port port = port_of(input, names.resolve(input.node));
                input.is_control ? node.controls.push_back(port.node) : node.inputs.push_back(port);
            }
        }
        for (const std::string& result : results) {
            const Input input = Input::parse(result);
            scope_->results.push_back(port_of(input, names.find(input.node)));
        }
        for (std::size_t index = 0; index < views_.size(); ++index) {
            assign_role(scope_->nodes[index], views_[index]);
            exempt_second_handle(scope_->nodes[index], views_[index], names);
        }
        names.report(graph_->info.path, graph_->findings);
    }

    void add_node(const MessageView& message) {
        GraphNode& node = scope_->nodes.emplace_back();
        std::vector<std::string>& edges = edges_.emplace_back();
        views_.emplace_back(message);
        for (const Field& field : message) {
            if (field.is(kName)) {
                node.name = field.bytes();
            } else if (field.is(kOp)) {
                node.op = field.bytes();
            } else if (field.is(kInput)) {
                edges.push_back(field.bytes());
            } else if (field.is(kDevice)) {
                node.device = canonical_device(field.bytes());
            }
        }
    }

    Port port_of(const Input& input, std::uint32_t node) const {
        std::size_t output = input.output;
        if (node != Port::kNowhere && !input.output_name.empty()) {
            if (const auto called = context_->functions.find(scope_->nodes[node].op);
                called != context_->functions.end()) {
                const std::vector<std::string>& outputs = called->second.outputs;
                output =
                    static_cast<std::size_t>(std::ranges::find(outputs, input.output_name) - outputs.begin());
            }
        }
        return {node, static_cast<std::uint32_t>(output)};
    }

    void assign_role(GraphNode& node, const NodeView& view) {
        const std::optional<OpKind> kind = kind_of_op(node.op);
        if (!kind) {
            if (context_->functions.contains(node.op)) {
                node.role = GraphNode::Calls{.scopes = scopes_of({node.op}), .returns_results = true};
            }
            return;
        }
        switch (*kind) {
            case OpKind::Variable:
            case OpKind::Table:
                node.role = GraphNode::Holds{.variable = graph_->variables.size()};
                graph_->variables.push_back(variable_of(node, view, kind == OpKind::Table));
                break;
            case OpKind::Relay: node.role = GraphNode::Relay{.is_parallel = node.op == "IdentityN"}; break;
            case OpKind::LoopBack: node.role = GraphNode::LoopBack(); break;
            case OpKind::Save:
                node.role = GraphNode::Saves{graph_->saves.size()};
                graph_->saves.push_back(save_of(node, view));
                break;
            case OpKind::ShardName: {
                const NodeView* shard = constant_at(node, 1);
                node.role =
                    GraphNode::NamesShard{shard != nullptr ? std::optional(shard->integer()) : std::nullopt};
                break;
            }
            case OpKind::Call:
                node.role = GraphNode::Calls{.scopes = called_by(view, {"f"}), .returns_results = true};
                break;
            case OpKind::Branch:
                node.role =
                    GraphNode::Calls{.scopes = called_by(view, {"then_branch", "else_branch", "branches"}),
                                     .first_argument = 1};
                break;
            case OpKind::Loop: node.role = GraphNode::Calls{.scopes = called_by(view, {"body"})}; break;
        }
    }

    /// Handles with the same shared name are one variable, represented by the node of that name.
    void exempt_second_handle(const GraphNode& node, const NodeView& view, const NodeNames& names) {
        if (const auto* holds = node.as<GraphNode::Holds>()) {
            const std::uint32_t first = names.find(view.text("shared_name"));
            if (first != Port::kNowhere && &scope_->nodes[first] != &node &&
                scope_->nodes[first].op == node.op) {
                graph_->variables[holds->variable].exemption =
                    "it is another handle of " + scope_->nodes[first].name;
            }
        }
    }

    std::vector<std::size_t> scopes_of(const std::vector<std::string>& functions) const {
        std::vector<std::size_t> scopes;
        for (const std::string& name : functions) {
            if (const auto found = context_->functions.find(name); found != context_->functions.end()) {
                scopes.push_back(found->second.scope);
            }
        }
        return scopes;
    }

    std::vector<std::size_t> called_by(const NodeView& view,
                                       std::initializer_list<std::string_view> attributes) const {
        std::vector<std::string> functions;
        for (const std::string_view attribute : attributes) {
            std::ranges::move(view.functions(attribute), std::back_inserter(functions));
        }
        return scopes_of(functions);
    }

    static GraphVariable variable_of(const GraphNode& node, const NodeView& view, bool is_table) {
        GraphVariable variable{.name = node.name,
                               .op = node.op,
                               .device = node.device,
                               .dtype = view.dtype(),
                               .shape = view.shape(),
                               .usual_key = without_part(node.name),
                               .is_keyed = is_table};
        if (node.op == "Variable" && variable.shape == Shape()) {
            variable.shape.reset();  // The oldest op writes an unknown shape the same way as a scalar's.
        }
        return variable;
    }

    const GraphNode* source_of(const GraphNode& node, std::size_t input) const {
        return input < node.inputs.size() && node.inputs[input].is_connected()
                   ? &scope_->nodes[node.inputs[input].node]
                   : nullptr;
    }

    const NodeView* constant_at(const GraphNode& node, std::size_t input) const {
        const GraphNode* source = source_of(node, input);
        return source != nullptr && source->op == "Const" ? &views_[node.inputs[input].node] : nullptr;
    }

    /// Returns `count` strings, which are empty if the input is not a constant.
    std::vector<std::string> strings_at(const GraphNode& node, std::size_t input, std::size_t count) const {
        const NodeView* constant = constant_at(node, input);
        std::vector<std::string> strings =
            constant != nullptr ? constant->strings(count) : std::vector<std::string>();
        strings.resize(count);
        return strings;
    }

    SaveNode save_of(const GraphNode& node, const NodeView& view) const {
        // Another fork has a SaveV3 too, with SaveV2's inputs.
        const bool lists_tables = node.op == "SaveV3" && (view.has("has_ev") || view.has("ev_key_types") ||
                                                          constant_at(node, 3) != nullptr);
        const bool has_slices = node.op != "Save";
        const std::size_t first =
            std::min<std::size_t>(node.inputs.size(), 2U + (has_slices ? 1 : 0) + (lists_tables ? 2 : 0));
        const std::size_t count = node.inputs.size() - first;
        const std::vector<std::string> keys = strings_at(node, 1, count);
        const std::vector<std::string> slices =
            has_slices ? strings_at(node, 2, count) : std::vector<std::string>(count);

        SaveNode save{.version = node.op.starts_with("SaveV") ? "V2" : "V1",
                      .file_name = node.inputs.empty() ? Port() : node.inputs[0]};
        // With tables, the first value is the step used for eviction, and is not saved.
        for (std::size_t index = view.flag("has_ev") ? 1 : 0; index < count; ++index) {
            save.values.push_back({.port = node.inputs[first + index], .key = keys[index]});
            read_slice(slices[index], save.values.back());
        }
        if (const GraphNode* tables = lists_tables ? source_of(node, 4) : nullptr;
            tables != nullptr && tables->op == "Pack") {
            const std::vector<std::string> names = strings_at(node, 3, tables->inputs.size());
            for (std::size_t index = 0; index < names.size(); ++index) {
                save.values.push_back({.port = tables->inputs[index], .key = names[index]});
            }
        }
        return save;
    }

    Context* context_;
    Graph* graph_;
    GraphScope* scope_;
    /// For each node.
    std::vector<NodeView> views_;
    std::vector<std::vector<std::string>> edges_;
};

}  // namespace

void read_graph_def(const MessageView& graph_def, Graph& graph, JobContext& job) {
    Context context{.graph = &graph, .job = &job};
    std::vector<MessageView> bodies = {graph_def};
    graph.scopes.emplace_back();
    for (const MessageView& function : graph_def.message(kLibrary).messages(kFunction)) {
        const MessageView signature = function.message(kSignature);
        const auto [entry, is_new] =
            context.functions.emplace(signature.bytes(kName), Function{bodies.size(), {}});
        if (is_new) {
            for (const MessageView& output : signature.messages(kOutputArgument)) {
                entry->second.outputs.push_back(output.bytes(kName));
            }
            graph.scopes.push_back({.name = entry->first, .is_function = true});
            bodies.push_back(function);
        }
    }
    ScopeReader(context, 0).read_main(graph_def);
    for (std::size_t scope = 1; scope < bodies.size(); ++scope) {
        ScopeReader(context, scope).read_function(bodies[scope]);
    }
}

}  // namespace ckptscope::tensorflow
