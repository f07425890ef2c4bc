#include "core/formats/tensorflow/object_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/message.h"
#include "core/formats/tensorflow/checkpoint.pb.h"

namespace ckptscope::tensorflow {
namespace {

using Object = wire::ObjectGraph::Object;
/// Local names from the root on.
using Path = std::vector<std::string>;

/// Nothing for a key that does not encode a path, such as a slot's key.
std::optional<Path> path_in(std::string_view key) {
    const std::size_t end = key.find(kAttributes);
    if (end == std::string_view::npos || key.find(kSlotMark) != std::string_view::npos) {
        return std::nullopt;
    }
    Path path;
    for (const std::string_view part : split(key.substr(0, end), '/')) {
        std::string& name = path.emplace_back();
        for (std::size_t at = 0; at < part.size(); ++at) {
            const bool is_escape = part[at] == '.' && at + 1 < part.size();
            at += is_escape ? 1 : 0;
            name += is_escape && part[at] == 'S' ? '/' : part[at];
        }
    }
    return path;
}

Path front_of(const Path& path, std::size_t length) {
    return {path.begin(), path.begin() + static_cast<std::ptrdiff_t>(length)};
}

bool starts_with(const Path& path, const Path& front) {
    return path.size() >= front.size() && std::equal(front.begin(), front.end(), path.begin());
}

class ObjectGraphEditor {
public:
    ObjectGraphEditor(wire::ObjectGraph& graph, const KeyChanges& changes, std::string checkpoint_path)
        : graph_(&graph), changes_(&changes), checkpoint_path_(std::move(checkpoint_path)) {}

    void edit() {
        std::set<int> emptied;
        for (int number = 0; number < graph_->nodes_size(); ++number) {
            auto& attributes = *node_at(number).mutable_attributes();
            for (auto attribute = attributes.begin(); attribute != attributes.end();) {
                attribute = rekey(*attribute) ? std::next(attribute) : attributes.erase(attribute);
                if (attributes.empty()) {
                    emptied.insert(number);
                }
            }
        }
        forget_slots(emptied);
        // Detach all of them before attaching any, since two may swap their names.
        std::multimap<Path, int> detached;
        for (const auto& [from, to] : moves()) {
            detached.emplace(to, detach(from));
        }
        for (const auto& [to, node] : detached) {
            int parent = 0;
            for (const std::string& name : front_of(to, to.size() - 1)) {
                parent = child_for(parent, name);
            }
            attach(parent, to.back(), node, to.size());
        }
    }

private:
    Error refusal(const std::string& variable, std::string cause) const {
        return bad_request_for(checkpoint_path_, std::move(cause)).in_variable(variable);
    }

    /// TensorFlow would wait to restore them, and `assert_consumed` would fail.
    void forget_slots(const std::set<int>& emptied) {
        const auto is_gone = [&emptied](const wire::ObjectGraph::Slot& slot) {
            return emptied.contains(slot.slot_variable_node_id());
        };
        for (Object& node : *graph_->mutable_nodes()) {
            erase_from(*node.mutable_slot_variables(), is_gone);
        }
    }

    /// False if the attribute must be removed. Its key is a stored key, or the prefix of several stored keys.
    bool rekey(wire::ObjectGraph::Attribute& attribute) {
        const std::string key = attribute.checkpoint_key();
        std::set<std::optional<std::string>> outcomes;
        for (auto stored = changes_->lower_bound(key);
             stored != changes_->end() && stored->first.starts_with(key); ++stored) {
            const auto& [old_name, new_name] = *stored;
            const std::string ending = old_name.substr(key.size());
            if (new_name && (!new_name->ends_with(ending) ||
                             path_in(*new_name).has_value() != path_in(old_name).has_value())) {
                throw refusal(old_name,
                              fmt::format("no object would be restored from the key {}", *new_name));
            }
            outcomes.insert(new_name ? std::optional(new_name->substr(0, new_name->size() - ending.size()))
                                     : std::nullopt);
            if (ending.empty()) {
                break;
            }
        }
        if (outcomes.size() > 1) {
            throw refusal(
                key, "the keys with this prefix belong to one object, and must be kept or renamed together");
        }
        const std::optional<std::string> new_key = outcomes.empty() ? key : *outcomes.begin();
        if (new_key) {
            attribute.set_checkpoint_key(*new_key);
            if (const std::optional<Path> path = path_in(key)) {
                paths_.emplace(*path, path_in(*new_key).value_or(*path));
            }
        }
        return new_key.has_value();
    }

    /// Whether everything at and below `from` moves to the same relative path under `to`.
    bool moves_whole(const Path& from, const Path& to) const {
        for (auto each = paths_.lower_bound(from); each != paths_.end() && starts_with(each->first, from);
             ++each) {
            if (!starts_with(each->second, to) ||
                !std::ranges::equal(std::span(each->first).subspan(from.size()),
                                    std::span(each->second).subspan(to.size()))) {
                return false;
            }
        }
        return true;
    }

    /// The topmost objects that move, so that each takes its other contents along, such as its slots.
    /// Children come before their parents.
    std::map<Path, Path, std::greater<>> moves() const {
        std::map<Path, Path, std::greater<>> moves;
        std::map<std::pair<Path, Path>, bool> tried;
        for (const auto& [from, to] : paths_) {
            const auto differs = std::ranges::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend());
            std::size_t shared = std::min(
                {static_cast<std::size_t>(differs.in1 - from.rbegin()), from.size() - 1, to.size() - 1});
            for (; from != to; --shared) {
                const std::pair move(front_of(from, from.size() - shared), front_of(to, to.size() - shared));
                const auto [known, is_new] = tried.try_emplace(move);
                known->second = is_new ? moves_whole(move.first, move.second) : known->second;
                if (known->second || shared == 0) {
                    moves.insert(move);
                    break;
                }
            }
        }
        return moves;
    }

    Object& node_at(int number) {
        if (number < 0 || number >= graph_->nodes_size()) {
            throw damaged(checkpoint_path_, "its object graph refers to an object that it lacks");
        }
        return *graph_->mutable_nodes(number);
    }

    auto find_child(int parent, const std::string& name) {
        return std::ranges::find(*node_at(parent).mutable_children(), name,
                                 &wire::ObjectGraph::Child::local_name);
    }

    int detach(const Path& path) {
        int node = 0;
        for (const std::string& name : path) {
            auto& children = *node_at(node).mutable_children();
            const auto child = find_child(node, name);
            if (child == children.end()) {
                throw refusal({}, fmt::format("its object graph has no {} to rename", fmt::join(path, "/")));
            }
            node = child->node_id();
            if (&name == &path.back()) {
                children.erase(child);
            }
        }
        return node;
    }

    void link(int parent, const std::string& name, int node) {
        wire::ObjectGraph::Child& child = *node_at(parent).add_children();
        child.set_local_name(name);
        child.set_node_id(node);
    }

    /// The child of this name, created if needed.
    int child_for(int parent, const std::string& name) {
        node_at(parent).clear_has_checkpoint_values();
        if (const auto child = find_child(parent, name); child != node_at(parent).mutable_children()->end()) {
            return child->node_id();
        }
        graph_->add_nodes();
        link(parent, name, graph_->nodes_size() - 1);
        return graph_->nodes_size() - 1;
    }

    /// If the name is already used, the two objects are merged.
    void attach(int parent, const std::string& name, int node, std::size_t depth) {
        node_at(parent).clear_has_checkpoint_values();
        const auto taken = find_child(parent, name);
        if (taken == node_at(parent).mutable_children()->end()) {
            link(parent, name, node);
            return;
        }
        const int other = taken->node_id();
        if (other == node) {
            return;
        }
        if (depth > limits::kObjectDepth ||
            (!node_at(node).attributes().empty() && !node_at(other).attributes().empty())) {
            throw refusal({}, fmt::format("the rename would give two objects the name {}", name));
        }
        if (!node_at(node).attributes().empty()) {
            taken->set_node_id(node);
            return;
        }
        Object moved = node_at(node);
        node_at(other).mutable_slot_variables()->MergeFrom(moved.slot_variables());
        for (const wire::ObjectGraph::Child& child : moved.children()) {
            attach(other, child.local_name(), child.node_id(), depth + 1);
        }
    }

    wire::ObjectGraph* graph_;
    const KeyChanges* changes_;
    std::string checkpoint_path_;
    /// For each object that keeps a value, its old path and its new one.
    std::map<Path, Path> paths_;
};

}  // namespace

std::string edit_object_graph(std::string_view graph, const KeyChanges& changes,
                              const std::string& checkpoint_path) {
    wire::ObjectGraph message;
    if (!parse_binary(graph, message)) {
        throw damaged(checkpoint_path, "its object graph does not parse, and so cannot be edited to match");
    }
    ObjectGraphEditor(message, changes, checkpoint_path).edit();
    return message.SerializeAsString();
}

}  // namespace ckptscope::tensorflow
