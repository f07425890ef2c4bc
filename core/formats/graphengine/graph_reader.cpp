#include <unordered_map>

#include "core/formats/graphengine/ir.h"
#include "core/formats/graphengine/model_format.h"
#include "core/formats/node_names.h"

namespace ckptscope::graphengine {
namespace {

constexpr FieldKey kOutputDescriptor{34, "output_desc"};
constexpr FieldKey kDType{2, "dtype"};
constexpr FieldKey kShape{3, "shape"};
constexpr FieldKey kDim{1, "dim"};
constexpr FieldKey kDescriptorAttr{5, "attr"};
constexpr FieldKey kList{1, "list"};
constexpr FieldKey kInteger{3, "i"};

/// The shape that the user gave, which a change of layout keeps as an attribute.
std::optional<Shape> shape_of(const MessageView& descriptor) {
    std::vector<std::int64_t> lengths = descriptor.lookup(kDescriptorAttr, "origin_shape")
                                            .value_or(MessageView())
                                            .message(kList)
                                            .integers(kInteger);
    if (lengths.empty()) {
        lengths = descriptor.message(kShape).integers(kDim);
    }
    return known_shape(lengths);
}

class Reader {
public:
    Reader(Graph& graph, JobContext& job) : graph_(&graph), job_(&job) {}

    void add_scope(const MessageView& message) {
        GraphScope& scope = graph_->scopes.emplace_back();
        std::vector<std::vector<std::string>> edges;
        std::vector<std::string> ends;
        for (const Field& field : message) {
            if (field.is(kOp)) {
                job_->advance(field.payload.size());
                scope.nodes.push_back(read_node(field.message(), edges.emplace_back()));
            } else if (field.is(kName)) {
                scope.name = field.bytes();
            } else if (field.is(kGraphInput) || field.is(kGraphOutput)) {
                ends.push_back(field.bytes());
            }
        }
        NodeNames names(scope);
        for (std::size_t index = 0; index < edges.size(); ++index) {
            connect(scope.nodes[index], edges[index], names);
        }
        for (const std::string& end : ends) {
            if (const Edge edge = Edge::parse(end); edge.output) {
                names.resolve(edge.node);
            }
        }
        names.report(graph_->info.path, graph_->findings);
    }

private:
    GraphNode read_node(const MessageView& message, std::vector<std::string>& edges) {
        GraphNode node;
        for (const Field& field : message) {
            if (field.is(kName)) {
                node.name = field.bytes();
            } else if (field.is(kType)) {
                node.op = field.bytes();
            } else if (field.is(kInput)) {
                edges.push_back(field.bytes());
            }
        }
        if (node.op == kVariableType || node.op == "VariableV2") {
            node.role = GraphNode::Holds{
                add_variable(node, message),
                node.op == kVariableType ? "" : "the save pass takes only nodes of type Variable"};
        } else if (node.op == "NextIteration" || node.op == "RefNextIteration") {
            node.role = GraphNode::LoopBack();
        }
        return node;
    }

    /// Each graph that uses a variable has its own node for it.
    std::size_t add_variable(const GraphNode& node, const MessageView& message) {
        const auto [known, is_new] = variables_.emplace(node.name, graph_->variables.size());
        if (is_new) {
            GraphVariable variable{.name = node.name, .op = node.op, .usual_key = node.name};
            if (const std::vector<MessageView> outputs = message.messages(kOutputDescriptor);
                !outputs.empty()) {
                const std::optional<Field> dtype = outputs[0].find(kDType);
                variable.dtype = dtype ? dtype_of(*dtype) : DType::Opaque;
                variable.shape = shape_of(outputs[0]);
            }
            if (node.name.starts_with("npu_runconfig/")) {
                variable.exemption = "it controls the device's training loop";
            }
            graph_->variables.push_back(std::move(variable));
        }
        GraphVariable& variable = graph_->variables[known->second];
        variable.is_marked_saved = variable.is_marked_saved || message.lookup(kAttr, kSavedMark);
        return known->second;
    }

    void connect(GraphNode& node, const std::vector<std::string>& edges, NodeNames& names) {
        for (const std::string& text : edges) {
            const Edge edge = Edge::parse(text);
            const std::uint32_t source = edge.output ? names.resolve(edge.node) : Port::kNowhere;
            if (edge.is_control()) {
                node.controls.push_back(source);
            } else {
                node.inputs.push_back({source, static_cast<std::uint32_t>(edge.output.value_or(0))});
            }
        }
        if (node.op == kSaveType) {
            node.role = GraphNode::Saves{graph_->saves.size()};
            SaveNode& save = graph_->saves.emplace_back();
            for (const Port& input : node.inputs) {
                if (input.is_connected()) {
                    save.values.push_back({.port = input});
                }
            }
        }
    }

    Graph* graph_;
    JobContext* job_;
    std::unordered_map<std::string, std::size_t> variables_;
};

}  // namespace

Graph read_graph(const MessageFile& file, JobContext& job) {
    Graph graph{.info = {.path = file.path,
                         .id = "ge-graph",
                         .title = "GraphEngine graph",
                         .is_text = file.encoding == Encoding::Text,
                         .has_save_pass = true}};
    job.expect(file.bytes.size());
    Reader reader(graph, job);
    for (const MessageView& scope :
         is_bare_graph(file) ? std::vector{file.root()} : file.root().messages(kGraph)) {
        reader.add_scope(scope);
    }
    if (graph.scopes.empty()) {
        throw damaged(file.path, "this GraphEngine model holds no graph", "The file may be cut short.");
    }
    return graph;
}

}  // namespace ckptscope::graphengine
