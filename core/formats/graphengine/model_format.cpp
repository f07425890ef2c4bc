#include "core/formats/graphengine/model_format.h"

#include <re2/re2.h>

#include "core/codec/byte_cursor.h"
#include "core/codec/text_file.h"
#include "core/formats/graphengine/ir.h"
#include "core/formats/graphengine/save_pass.h"

namespace ckptscope::graphengine {
namespace {

constexpr std::uint64_t kHeadBytes = 65536;
constexpr std::string_view kOfflineMagic = "IMOD";

/// Only scalars and comments may come before the first graph or op, and a graph has ops where ONNX has nodes.
bool starts_as_text(const std::string& head) {
    static const RE2 start(
        R"(\A(?:\s|[,;]|#[^\n]*\n|\w+\s*:\s*(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w.+-]+|\[[^\]{<]*\]))*(?:graph|op)[\s:\[]*[{<])",
        RE2::Latin1);
    static const RE2 foreign(R"((?m)^\s*(?:ir_version\s*:|node\s*\{|input_arg\s*\{))", RE2::Latin1);
    return RE2::PartialMatch(head, start) && !RE2::PartialMatch(head, foreign);
}

/// An optional name, version and custom version, and then a graph.
bool starts_as_binary(const std::string& path, const std::string& head) {
    constexpr char kGraphTag = 0x3A;
    const MessageFile start{.path = path, .bytes = head};
    try {
        if (head.starts_with(kGraphTag)) {
            return true;
        }
        for (const Field& field : start.root()) {
            if (field.key.number > 3 || (field.kind == Field::Kind::Varint) != (field.key.number == 2)) {
                return false;
            }
            if (*std::to_address(field.whole.end()) == kGraphTag) {
                return true;
            }
        }
    } catch (const Error&) {
        return false;
    }
    return false;
}

/// Where the graph is inside an offline model.
Extent graph_partition(const FilePtr& file) {
    constexpr std::uint64_t kHeaderBytes = 256;
    constexpr std::uint64_t kEntryBytes = 12;
    OpenFiles files;
    ByteCursor cursor(files, Extent::whole(file));
    cursor.skip(kHeaderBytes);
    const std::uint64_t count = cursor.read_fixed<std::uint32_t>();
    const std::uint64_t start = cursor.position() + (count * kEntryBytes);
    for (std::uint64_t index = 0; index < count && start <= file->size(); ++index) {
        const auto type = cursor.read_fixed<std::uint32_t>();
        const Extent extent{.file = file,
                            .offset = start + cursor.read_fixed<std::uint32_t>(),
                            .length = cursor.read_fixed<std::uint32_t>()};
        if (type == 0 && extent.length > 0 && extent.is_present()) {
            return extent;
        }
    }
    throw unsupported(file->path(),
                      "this offline model is cut short, or of a version whose graph cannot be found");
}

bool is_offline_model(const FilePtr& file) {
    return read_head(file, kOfflineMagic.size()) == kOfflineMagic;
}

MessageFile read_model(const FilePtr& file, JobContext& job) {
    const std::string head = read_head(file, kHeadBytes);
    if (looks_like_text(head) &&
        (starts_as_text(decode_text(head).text) || !starts_as_binary(file->path(), head))) {
        return MessageFile::read(Extent::whole(file), Encoding::Text, job);
    }
    MessageFile model = MessageFile::read(
        is_offline_model(file) ? graph_partition(file) : Extent::whole(file), Encoding::Binary, job);
    check_binary(model, job);
    return model;
}

/// The pass has no defined result for a graph that does not load.
void require_loadable(const Graph& graph) {
    constexpr std::string_view kHint = "GraphEngine would not load this graph, so the pass is not applied.";
    if (!graph.findings.empty()) {
        throw damaged(graph.info.path, graph.findings[0].cause, std::string(kHint));
    }
    for (const GraphScope& scope : graph.scopes) {
        if (const std::vector<std::uint32_t> cycle = find_cycle(scope); !cycle.empty()) {
            throw damaged(graph.info.path, cycle_text(scope, cycle), std::string(kHint));
        }
    }
}

}  // namespace

bool ModelFormat::recognises(const FilePtr& file) const {
    const std::string head = read_head(file, kHeadBytes);
    return file->name().ends_with(".air") || file->name().starts_with("ge_proto_") ||
           head.starts_with(kOfflineMagic) ||
           (looks_like_text(head) ? starts_as_text(decode_text(head).text)
                                  : starts_as_binary(file->path(), head));
}

Graph ModelFormat::read(const FilePtr& file, JobContext& job) const {
    Graph graph = read_graph(read_model(file, job), job);
    if (is_offline_model(file)) {
        graph.info.title = "GraphEngine offline model";
        graph.info.has_save_pass = false;
    }
    return graph;
}

GraphRewrite ModelFormat::apply_save_pass(const FilePtr& file, std::optional<Encoding> encoding,
                                          JobContext& job) const {
    if (is_offline_model(file)) {
        throw unsupported(file->path(), "an offline model is compiled already, and is never rewritten");
    }
    MessageFile model = read_model(file, job);
    GraphRewrite rewrite{.encoding = encoding.value_or(model.encoding)};
    if (const Graph graph = read_graph(model, job); !graph.saves.empty()) {
        require_loadable(graph);
        model.bytes = graphengine::apply_save_pass(model, rewrite.edits, job);
    }
    if (rewrite.encoding != model.encoding) {
        rewrite.file = NewFile::with_text({}, transcoded(model, job));
    } else {
        rewrite.file = rewrite.edits.empty() ? NewFile::copy_of({}, file)
                                             : NewFile::with_text({}, std::move(model.bytes));
    }
    return rewrite;
}

}  // namespace ckptscope::graphengine
