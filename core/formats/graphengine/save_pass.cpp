#include "core/formats/graphengine/save_pass.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/formats/graphengine/ir.h"

namespace ckptscope::graphengine {
namespace {

class Pass {
public:
    explicit Pass(PassGraph& graph) : graph_(&graph) {
        for (PassNode& node : graph.nodes) {
            nodes_.emplace(node.name, &node);
        }
        for (PassNode& node : graph.nodes) {
            for (const std::string& input : node.inputs) {
                note_use(input, node);
            }
        }
        for (const std::string& output : graph.outputs) {
            ends_.insert(source_of(output));
        }
    }

    void mark_variables(const PassNode& save) {
        for (const std::string& input : save.inputs) {
            if (PassNode* source = source_of(input);
                Edge::parse(input).is_data() && source->type == kVariableType) {
                source->is_marked = true;
                graph_->outputs.push_back(input);
            }
        }
    }

    void remove(PassNode& save) {
        cut_constants(save);
        const auto first_data = std::ranges::find_if(save.inputs, &Edge::is_data, Edge::parse);
        const auto predecessor = first_data != save.inputs.end()
                                     ? first_data
                                     : std::ranges::find_if(save.inputs, &Edge::is_control, Edge::parse);
        const std::string data = first_data == save.inputs.end() ? "" : *first_data;
        const std::string control =
            predecessor == save.inputs.end() ? "" : std::string(Edge::parse(*predecessor).node) + ":-1";
        for (PassNode* user : users_[&save]) {
            rewire(*user, save, data, control);
        }
        for (const std::string& input : save.inputs) {
            users_[source_of(input)].erase(&save);
        }
        save.is_removed = true;
    }

    void drop_removed_ends() {
        const auto is_removed = [this](const std::string& end) {
            const PassNode* node = source_of(end);
            return node != nullptr && node->is_removed;
        };
        std::erase_if(graph_->inputs, is_removed);
        std::erase_if(graph_->outputs, is_removed);
    }

private:
    /// Null for an unconnected input.
    PassNode* source_of(std::string_view text) const {
        const Edge edge = Edge::parse(text);
        return edge.output ? nodes_.at(edge.node) : nullptr;
    }

    void note_use(std::string_view edge, PassNode& user) {
        if (const PassNode* source = source_of(edge)) {
            users_[source].insert(&user);
        }
    }

    void cut_constants(PassNode& save) {
        std::set<PassNode*> cut;
        for (std::string& input : save.inputs) {
            PassNode* source = source_of(input);
            if (Edge::parse(input).is_data() && (source->type == "Const" || source->type == "Constant")) {
                cut.insert(source);
                input.clear();
            }
        }
        for (const std::string& input : save.inputs) {
            cut.erase(source_of(input));  // A control edge is a use too.
        }
        for (PassNode* constant : cut) {
            std::set<PassNode*>& users = users_[constant];
            users.erase(&save);
            // A constant that is an output stays, since a graph whose output names no node does not load.
            constant->is_removed = users.empty() && !ends_.contains(constant);
            for (const std::string& input : constant->inputs) {
                if (constant->is_removed) {
                    users_[source_of(input)].erase(constant);
                }
            }
        }
    }

    void rewire(PassNode& user, const PassNode& save, const std::string& data, const std::string& control) {
        const bool waited = std::erase_if(user.inputs, [&](const std::string& input) {
                                return Edge::parse(input).is_control() && source_of(input) == &save;
                            }) > 0;
        for (std::string& input : user.inputs) {
            if (source_of(input) == &save) {
                input = data;
                note_use(data, user);
            }
        }
        if (waited && !control.empty() && std::ranges::count(user.inputs, control) == 0) {
            user.inputs.push_back(control);
            note_use(control, user);
        }
    }

    PassGraph* graph_;
    std::unordered_map<std::string_view, PassNode*> nodes_;
    std::unordered_map<const PassNode*, std::set<PassNode*>> users_;
    std::set<const PassNode*> ends_;
};

}  // namespace

void run_save_pass(PassGraph& graph, JobContext& job) {
    Pass pass(graph);
    for (const PassNode& node : graph.nodes) {
        if (node.type == kSaveType) {
            pass.mark_variables(node);
        }
    }
    for (PassNode& node : graph.nodes) {
        if (node.type == kSaveType) {
            job.throw_if_cancelled();
            pass.remove(node);
        }
    }
    pass.drop_removed_ends();
}

}  // namespace ckptscope::graphengine
