#include "core/formats/tensorflow/graph_files.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/node_view.h"

namespace ckptscope::tensorflow {
namespace {

constexpr FieldKey kSchemaVersion{1, "saved_model_schema_version"};
constexpr FieldKey kMetaGraphs{2, "meta_graphs"};
constexpr FieldKey kMetaInfo{1, "meta_info_def"};
constexpr FieldKey kGraphDef{2, "graph_def"};
constexpr FieldKey kSaverDef{3, "saver_def"};
constexpr FieldKey kObjectGraph{7, "object_graph_def"};
constexpr FieldKey kTags{4, "tags"};
constexpr FieldKey kSaveTensor{2, "save_tensor_name"};
constexpr FieldKey kMaxToKeep{4, "max_to_keep"};
constexpr FieldKey kKeepEvery{6, "keep_checkpoint_every_n_hours"};
constexpr FieldKey kNodeOp{2, "op"};

constexpr std::uint64_t kHeadBytes = 65536;

enum class Container : std::uint8_t { Graph, MetaGraph, SavedModel };

/// Binary does not name its message type, but only a node has a single word (its op) in this field.
bool is_node(const Field& field) {
    static const RE2 word(R"([\w.>-]+)", RE2::Latin1);
    const std::optional<Field> op = field.message().find(kNodeOp);
    return op && op->kind == Field::Kind::Delimited && RE2::FullMatch(op->bytes(), word);
}

Container container_of(const MessageFile& file) {
    for (const Field& field : file.root()) {
        if (file.encoding == Encoding::Text) {
            if (field.is(kSchemaVersion) || field.is(kMetaGraphs)) {
                return Container::SavedModel;
            }
            if (field.is(kMetaInfo) || field.is(kGraphDef) || field.key.name == "node") {
                return field.key.name == "node" ? Container::Graph : Container::MetaGraph;
            }
        } else if (field.kind == Field::Kind::Varint || base_name(file.path) == "saved_model.pb") {
            return Container::SavedModel;
        } else {
            return field.key.number == 1 && is_node(field) ? Container::Graph : Container::MetaGraph;
        }
    }
    return Container::Graph;
}

void read_meta_graph(const MessageView& meta_graph, Graph& graph, JobContext& job) {
    read_graph_def(meta_graph.message(kGraphDef), graph, job);
    exempt_listed_locals(meta_graph, graph);
    const bool has_objects = meta_graph.find(kObjectGraph).has_value();
    if (has_objects) {
        exempt_unused_handles(graph);
    }
    if (const std::optional<Field> saver_def = meta_graph.find(kSaverDef)) {
        const MessageView saver = saver_def->message();
        const std::string tensor = saver.bytes(kSaveTensor);
        const std::vector<GraphNode>& nodes = graph.scopes[0].nodes;
        const auto trigger = std::ranges::find(nodes, Input::parse(tensor).node, &GraphNode::name);
        const std::optional<Field> hours = saver.find(kKeepEvery);
        // TensorFlow 2 has no Saver, and fills in only the names of the ops.
        graph.settings = SaverSettings{
            .trigger = {trigger == nodes.end() ? Port::kNowhere
                                               : static_cast<std::uint32_t>(trigger - nodes.begin())},
            .max_to_keep = has_objects ? std::nullopt : std::optional(saver.integer(kMaxToKeep)),
            .keep_every_hours = hours ? std::optional<double>(hours->real()) : std::nullopt};
    }
}

void read_saved_model(const MessageView& model, Graph& graph, JobContext& job) {
    const std::vector<MessageView> meta_graphs = model.messages(kMetaGraphs);
    const MessageView first = meta_graphs.empty() ? MessageView() : meta_graphs[0];
    read_meta_graph(first, graph, job);
    if (meta_graphs.size() > 1) {
        graph.notes.push_back(
            fmt::format("The model holds {} graphs. This is the first, tagged {}, which wrote the variables.",
                        meta_graphs.size(), listed(first.message(kMetaInfo).strings(kTags))));
    }
}

bool is_saved_model(std::string_view path) {
    return base_name(path) == "saved_model.pb" || base_name(path) == "saved_model.pbtxt";
}

}  // namespace

bool GraphFiles::recognises(const FilePtr& file) const {
    static const RE2 text(
        R"(\A(?:\s|#[^\n]*\n)*(?:(?:node|library|versions|meta_info_def|graph_def|meta_graphs)[\s:\[]*[{<]|saved_model_schema_version\s*:))",
        RE2::Latin1);
    // A SavedModel's version, or a first message that starts with a string.
    static const RE2 binary(R"((?s)\A(?:\x08\x01\x12|\x0A[\x80-\xFF]{0,4}[\x00-\x7F][\x0A\x12]))",
                            RE2::Latin1);
    const std::string_view name = file->name();
    const std::string head = read_head(file, kHeadBytes);
    if (looks_like_text(head)) {
        return name == "graph.pbtxt" || is_saved_model(name) ||
               RE2::PartialMatch(decode_text(head).text, text);
    }
    const bool is_mindspores = name.ends_with("-graph.meta");
    return RE2::PartialMatch(head, binary) ||
           (!is_mindspores && (name.ends_with(".meta") || name == "graph.pb" || is_saved_model(name)));
}

Graph GraphFiles::read(const FilePtr& file, JobContext& job) const {
    const bool is_text = looks_like_text(read_head(file, kHeadBytes));
    const MessageFile message =
        MessageFile::read(Extent::whole(file), is_text ? Encoding::Text : Encoding::Binary, job);
    job.expect(message.bytes.size());
    Graph graph{.info = {.path = file->path(), .is_text = is_text, .has_savers = true}};
    switch (container_of(message)) {
        case Container::Graph:
            graph.info.id = "tf-graph";
            graph.info.title = "TensorFlow graph";
            read_graph_def(message.root(), graph, job);
            exempt_likely_locals(graph);
            break;
        case Container::MetaGraph:
            graph.info.id = "tf-meta-graph";
            graph.info.title = "TensorFlow MetaGraph";
            read_meta_graph(message.root(), graph, job);
            break;
        case Container::SavedModel:
            graph.info.id = "tf-saved-model";
            graph.info.title = "TensorFlow SavedModel";
            graph.info.needs_checkpoint = true;
            read_saved_model(message.root(), graph, job);
            break;
    }
    if (graph.scopes[0].nodes.empty()) {
        throw damaged(file->path(), "it holds no graph with any node", "The file may be cut short.");
    }
    return graph;
}

std::optional<std::string> GraphFiles::graph_beside(const Storage& storage, const std::string& path) const {
    const SaveFileName name = SaveFileName::parse(path);
    const bool is_folder = storage.is_folder(path);
    const std::string folder = is_folder ? path : parent_path(path);
    const std::string model = path.ends_with(kSavedModelPrefix) ? parent_path(folder) : path;
    for (const std::string& candidate :
         {(name.kind == SaveFileName::Kind::V1Filespec ? name.prefix : path) + ".meta",
          join_path(model, "saved_model.pb"), join_path(model, "saved_model.pbtxt"),
          join_path(folder, "graph.pbtxt"), join_path(folder, "graph.pb")}) {
        if (storage.is_folder(parent_path(candidate)) && storage.is_file(candidate)) {
            return candidate;
        }
    }
    return std::nullopt;
}

std::optional<std::string> GraphFiles::checkpoint_beside(const std::string& graph) const {
    if (graph.ends_with(".meta") || is_saved_model(graph)) {
        return graph;
    }
    // Any other graph in the folder may belong to another model.
    const bool is_the_trainers = base_name(graph) == "graph.pbtxt" || base_name(graph) == "graph.pb";
    return is_the_trainers ? std::optional(parent_path(graph)) : std::nullopt;
}

}  // namespace ckptscope::tensorflow
