
#include <utility>

#include "core/codec/message_builder.h"
#include "core/formats/graphengine/ir.h"
#include "core/formats/graphengine/save_pass.h"

namespace ckptscope::graphengine {
namespace {

using Kind = GraphEdit::Kind;

/// A list attribute with one item for each of the node's inputs.
constexpr std::string_view kEdgeOrder = "_src_out_peer_index_for_ge_txt_load";

/// Adds the values at the first call with `is_due` set, and clears it.
void add_once(bool& is_due, MessageBuilder& out, const FieldKey& key,
              const std::vector<std::string>& values) {
    if (std::exchange(is_due, false)) {
        for (const std::string& value : values) {
            out.add(key, value);
        }
    }
}

void add_mark_once(bool& is_due, MessageBuilder& node) {
    if (!std::exchange(is_due, false)) {
        return;
    }
    MessageBuilder entry = node.nested();
    MessageBuilder value = entry.nested();
    value.add(kString, "save_checkpoint");
    entry.add(kMapKey, kSavedMark);
    entry.add(kMapValue, value);
    node.add(kAttr, entry);
}

/// New fields go where protobuf would print them: in the order of their numbers, and of a map's keys.
void write_node(const MessageView& original, const PassNode& node, bool is_rewired, MessageBuilder& out) {
    bool inputs_are_due = is_rewired;
    bool mark_is_due = node.is_marked;
    for (const Field& field : original) {
        const std::string attribute = field.is(kAttr) ? field.message().bytes(kMapKey) : "";
        if (!field.is(kName) && !field.is(kType)) {
            add_once(inputs_are_due, out, kInput, node.inputs);
            if (field.is(kAttr) ? attribute >= kSavedMark : !field.is(kInput)) {
                add_mark_once(mark_is_due, out);
            }
        }
        const bool is_outdated = (is_rewired && (field.is(kInput) || attribute == kEdgeOrder)) ||
                                 (node.is_marked && attribute == kSavedMark);
        if (!is_outdated) {
            out.keep(field);
        }
    }
    add_once(inputs_are_due, out, kInput, node.inputs);
    add_mark_once(mark_is_due, out);
    out.end_like(original);
}

PassGraph pass_graph_of(const MessageView& graph) {
    PassGraph result;
    for (const Field& field : graph) {
        if (field.is(kName)) {
            result.name = field.bytes();
        } else if (field.is(kGraphInput)) {
            result.inputs.push_back(field.bytes());
        } else if (field.is(kGraphOutput)) {
            result.outputs.push_back(field.bytes());
        } else if (field.is(kOp)) {
            const MessageView node = field.message();
            result.nodes.push_back(
                {.name = node.bytes(kName), .type = node.bytes(kType), .inputs = node.strings(kInput)});
        }
    }
    return result;
}

void list_edits(const PassGraph& before, const PassGraph& after, std::vector<GraphEdit>& edits) {
    for (std::size_t index = 0; index < after.nodes.size(); ++index) {
        const PassNode& node = after.nodes[index];
        const std::vector<std::string>& inputs = before.nodes[index].inputs;
        if (node.is_marked) {
            edits.push_back({Kind::Marked, after.name, node.name, node.type, {}, {}});
        }
        if (node.is_removed) {
            edits.push_back({Kind::Removed, after.name, node.name, node.type, inputs, {}});
        } else if (node.inputs != inputs) {
            edits.push_back({Kind::Rewired, after.name, node.name, node.type, inputs, node.inputs});
        }
    }
    if (after.inputs != before.inputs) {
        edits.push_back({Kind::Inputs, after.name, {}, {}, before.inputs, after.inputs});
    }
    if (after.outputs != before.outputs) {
        edits.push_back({Kind::Outputs, after.name, {}, {}, before.outputs, after.outputs});
    }
}

void write_graph(const MessageView& original, MessageBuilder& out, std::vector<GraphEdit>& edits,
                 JobContext& job) {
    const PassGraph before = pass_graph_of(original);
    PassGraph after = before;
    run_save_pass(after, job);
    list_edits(before, after, edits);

    const bool inputs_change = after.inputs != before.inputs;
    const bool outputs_change = after.outputs != before.outputs;
    bool inputs_are_due = inputs_change;
    bool outputs_are_due = outputs_change;
    std::size_t index = 0;
    for (const Field& field : original) {
        if (!field.is(kName)) {
            add_once(inputs_are_due, out, kGraphInput, after.inputs);
        }
        if (!field.is(kName) && !field.is(kGraphInput)) {
            add_once(outputs_are_due, out, kGraphOutput, after.outputs);
        }
        if (field.is(kOp)) {
            const PassNode& node = after.nodes[index];
            const bool is_rewired = node.inputs != before.nodes[index++].inputs;
            if (!node.is_removed && (node.is_marked || is_rewired)) {
                MessageBuilder edited = out.nested();
                write_node(field.message(), node, is_rewired, edited);
                out.replace(field, edited);
            } else if (!node.is_removed) {
                out.keep(field);
            }
        } else if (!(inputs_change && field.is(kGraphInput)) && !(outputs_change && field.is(kGraphOutput))) {
            out.keep(field);
        }
    }
    out.end_like(original);
}

}  // namespace

std::string apply_save_pass(const MessageFile& file, std::vector<GraphEdit>& edits, JobContext& job) {
    MessageBuilder out(file);
    if (is_bare_graph(file)) {
        write_graph(file.root(), out, edits, job);
        return std::move(out).take();
    }
    for (const Field& field : file.root()) {
        if (field.is(kGraph)) {
            MessageBuilder graph = out.nested();
            write_graph(field.message(), graph, edits, job);
            out.replace(field, graph);
        } else {
            out.keep(field);
        }
    }
    out.end_like(file.root());
    return std::move(out).take();
}

}  // namespace ckptscope::graphengine
