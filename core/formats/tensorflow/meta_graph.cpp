#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/codec/message.h"
#include "core/formats/tensorflow/graph.pb.h"
#include "core/formats/tensorflow/key_changes.h"
#include "core/formats/tensorflow/node_view.h"

namespace ckptscope::tensorflow {
namespace {

/// For each output of a node, its new number; nothing for one that is gone.
using Outputs = std::vector<std::optional<std::size_t>>;

template <typename List>
void keep_only(List& list, const Outputs& outputs) {
    List kept;
    for (int index = 0; index < list.size(); ++index) {
        if (static_cast<std::size_t>(index) >= outputs.size() || outputs[static_cast<std::size_t>(index)]) {
            *kept.Add() = list[index];
        }
    }
    list.Swap(&kept);
}

wire::Attr* attr_of(wire::Node& node, std::string_view key) {
    const auto found = std::ranges::find(*node.mutable_attr(), key, &wire::Node::AttrEntry::key);
    return found == node.mutable_attr()->end() ? nullptr : found->mutable_value();
}

/// Inferred shapes are optional, and would be stale.
void forget_shapes(wire::Node& node) {
    erase_from(*node.mutable_attr(), [](const auto& attr) { return attr.key() == "_output_shapes"; });
}

class MetaGraphEditor {
public:
    MetaGraphEditor(wire::Graph& graph, const KeyChanges& changes) : graph_(&graph), changes_(&changes) {
        for (wire::Node& node : *graph.mutable_node()) {
            nodes_.emplace(node.name(), &node);
        }
    }

    bool edit() {
        bool has_restore = false;
        for (wire::Node& node : *graph_->mutable_node()) {
            const bool restores =
                node.op() == "RestoreV2" || node.op() == "RestoreSlice" || node.op() == "Restore";
            const bool saves = node.op() == "SaveV2" || node.op() == "SaveSlices" || node.op() == "Save";
            if ((restores || saves) && !rekey(node, restores)) {
                return false;
            }
            has_restore = has_restore || restores;
        }
        cut_consumers();
        return has_restore;
    }

private:
    wire::Node* constant_at(const wire::Node& node, int input) const {
        const auto found =
            input < node.input_size() ? nodes_.find(Input::parse(node.input(input)).node) : nodes_.end();
        return found != nodes_.end() && found->second->op() == "Const" &&
                       attr_of(*found->second, "value") != nullptr
                   ? found->second
                   : nullptr;
    }

    static wire::Tensor& tensor_of(wire::Node& constant) {
        return *attr_of(constant, "value")->mutable_tensor();
    }

    /// Keeps some elements of a constant vector. Its last stored value may repeat to fill the rest.
    static void shorten(wire::Node& constant, const Outputs& outputs) {
        wire::Tensor& tensor = tensor_of(constant);
        while (static_cast<std::size_t>(tensor.string_val_size()) < outputs.size()) {
            tensor.add_string_val(tensor.string_val().empty() ? "" : *tensor.string_val().rbegin());
        }
        keep_only(*tensor.mutable_string_val(), outputs);
        tensor.mutable_tensor_shape()->clear_dim();
        tensor.mutable_tensor_shape()->add_dim()->set_size(tensor.string_val_size());
        forget_shapes(constant);
    }

    bool rekey(wire::Node& node, bool restores) {
        wire::Node* names = constant_at(node, 1);
        if (names == nullptr || !rekeyed_.insert(names).second) {
            return false;
        }
        wire::Tensor& keys = tensor_of(*names);
        const std::int64_t count = keys.tensor_shape().dim().empty() ? 1 : keys.tensor_shape().dim(0).size();
        wire::Attr* dtypes = attr_of(node, "dtypes");
        if (keys.string_val().empty() ||
            count > std::max(1, dtypes != nullptr ? dtypes->list().type_size() : node.input_size())) {
            return false;
        }
        while (keys.string_val_size() < count) {  // The parts of a partitioned variable share a name.
            keys.add_string_val(std::string(*keys.string_val().rbegin()));
        }
        Outputs outputs;
        std::size_t kept = 0;
        for (std::string& key : *keys.mutable_string_val()) {
            const auto change = changes_->find(key);
            const bool stays = change == changes_->end() || change->second;
            outputs.push_back(stays ? std::optional(kept++) : std::nullopt);
            key = change != changes_->end() && stays ? *change->second : key;
        }
        if (!restores || kept == outputs.size()) {
            return true;
        }
        if (kept == 0) {
            gone_.insert(node.name());
            return true;
        }
        wire::Node* slices = constant_at(node, 2);
        if (slices == nullptr || dtypes == nullptr) {
            return false;
        }
        shorten(*names, outputs);
        shorten(*slices, outputs);
        keep_only(*dtypes->mutable_list()->mutable_type(), outputs);
        forget_shapes(node);
        renumbered_.emplace(node.name(), std::move(outputs));
        return true;
    }

    bool is_gone(const Input& input) const {
        const auto outputs = renumbered_.find(input.node);
        return gone_.contains(input.node) ||
               (!input.is_control && outputs != renumbered_.end() &&
                (input.output >= outputs->second.size() || !outputs->second[input.output]));
    }

    /// Removes the ops that assigned the values that are no longer restored.
    void cut_consumers() {
        const auto has_lost_data = [this](const std::string& text) {
            const Input input = Input::parse(text);
            return !input.is_control && is_gone(input);
        };
        for (bool has_grown = true; std::exchange(has_grown, false);) {
            for (const wire::Node& node : graph_->node()) {
                if (std::ranges::any_of(node.input(), has_lost_data) && gone_.insert(node.name()).second) {
                    has_grown = true;
                }
            }
        }
        erase_from(*graph_->mutable_node(),
                   [this](const wire::Node& node) { return gone_.contains(node.name()); });
        std::ranges::for_each(*graph_->mutable_node(), [this](wire::Node& node) { rewire(node); });
    }

    void rewire(wire::Node& node) const {
        google::protobuf::RepeatedPtrField<std::string> inputs;
        for (const std::string& text : node.input()) {
            const Input input = Input::parse(text);
            const auto outputs = input.is_control ? renumbered_.end() : renumbered_.find(input.node);
            if (!is_gone(input)) {
                inputs.Add(outputs == renumbered_.end()
                               ? std::string(text)
                               : fmt::format("{}:{}", input.node, *outputs->second[input.output]));
            }
        }
        node.mutable_input()->Swap(&inputs);
    }

    wire::Graph* graph_;
    const KeyChanges* changes_;
    std::map<std::string, wire::Node*, std::less<>> nodes_;
    std::set<const wire::Node*> rekeyed_;
    std::map<std::string, Outputs, std::less<>> renumbered_;
    std::set<std::string, std::less<>> gone_;
};

}  // namespace

std::optional<std::string> edit_meta_graph(std::string_view meta_graph, const KeyChanges& changes) {
    wire::MetaGraph message;
    if (!parse_binary(meta_graph, message) ||
        !MetaGraphEditor(*message.mutable_graph_def(), changes).edit()) {
        return std::nullopt;
    }
    return message.SerializeAsString();
}

}  // namespace ckptscope::tensorflow
