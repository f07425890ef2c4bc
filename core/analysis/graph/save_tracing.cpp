#include "core/analysis/graph/save_tracing.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

class CoverageTracer {
public:
    CoverageTracer(const Graph& graph, JobContext& job)
        : graph_(&graph), job_(&job), origins_(graph.scopes.size()), stops_(graph.scopes.size()) {}

    std::vector<TracedSave> trace() && {
        find_stops();
        for (std::size_t scope = 0; scope < graph_->scopes.size(); ++scope) {
            if (!graph_->scopes[scope].is_function) {
                visit(scope);
            }
        }
        return std::move(saves_);
    }

private:
    /// Lists the nodes of each scope that save, or call what does.
    void find_stops() {
        std::vector<std::vector<NodeId>> callers(graph_->scopes.size());
        std::vector<NodeId> pending;
        for (std::size_t scope = 0; scope < graph_->scopes.size(); ++scope) {
            const std::vector<GraphNode>& nodes = graph_->scopes[scope].nodes;
            for (std::uint32_t node = 0; node < nodes.size(); ++node) {
                if (nodes[node].as<GraphNode::Saves>() != nullptr) {
                    pending.push_back({scope, node});
                } else if (const auto* call = nodes[node].as<GraphNode::Calls>()) {
                    std::ranges::for_each(
                        call->scopes, [&](std::size_t called) { callers[called].push_back({scope, node}); });
                }
            }
        }
        while (!pending.empty()) {
            const NodeId stop = pending.back();
            pending.pop_back();
            stops_[stop.scope].insert(stop.node);
            std::ranges::copy(std::exchange(callers[stop.scope], {}), std::back_inserter(pending));
        }
    }

    void visit(std::size_t scope) {
        for (const std::uint32_t node : stops_[scope]) {
            const GraphNode& stop = node_at(*graph_, {scope, node});
            if (const auto* saves = stop.as<GraphNode::Saves>()) {
                add_save({scope, node}, graph_->saves[saves->save]);
                continue;
            }
            calls_.push_back({scope, node});
            for (const std::size_t called : stop.as<GraphNode::Calls>()->scopes) {
                if (std::ranges::count(calls_, called, &NodeId::scope) > 0) {
                    throw calls_itself(called);
                }
                require_depth(calls_.size());
                spend(1);
                visit(called);
            }
            calls_.pop_back();
        }
    }

    void add_save(const NodeId& id, const SaveNode& node) {
        spend(1 + node.values.size());
        TracedSave save{.node = id, .root = calls_.empty() ? id : calls_[0]};
        Found name = find({id, calls_.size()}, node.file_name);
        if (name.node.exists() && node_at(*graph_, name.node).as<GraphNode::NamesShard>() != nullptr) {
            save.shard_name = name.node;
            name = first_input_of(name);
        }
        save.prefix = name.node;
        for (const SaveNode::Value& value : node.values) {
            const Found origin = find({id, calls_.size()}, value.port);
            save.values.push_back({.origin = origin.node, .made_from = variable_behind(origin)});
        }
        saves_.push_back(std::move(save));
    }

    /// A node, and how many of `calls_` lead to its scope. Nothing for one in a function that has returned.
    struct Found {
        NodeId node;
        std::optional<std::size_t> depth;
    };

    /// The origin of a port that `user` reads.
    Found find(const Found& user, Port port) {
        std::size_t scope = user.node.scope;
        for (std::size_t depth = *user.depth;; --depth) {
            const NodeId origin = origin_in(scope, port);
            const auto* argument =
                origin.exists() ? node_at(*graph_, origin).as<GraphNode::Argument>() : nullptr;
            if (argument == nullptr || depth == 0) {
                return {origin, origin.scope == scope ? std::optional(depth) : std::nullopt};
            }
            scope = calls_[depth - 1].scope;
            port = passed_by(node_at(*graph_, calls_[depth - 1]), *argument);
        }
    }

    Found first_input_of(const Found& found) {
        const std::vector<Port>& inputs = node_at(*graph_, found.node).inputs;
        return inputs.empty() || !found.depth ? Found() : find(found, inputs[0]);
    }

    std::optional<std::size_t> variable_behind(Found found) {
        constexpr int kFurthest = 8;
        for (int step = 0; step < kFurthest && found.node.exists(); ++step) {
            if (const auto* holds = node_at(*graph_, found.node).as<GraphNode::Holds>()) {
                return step == 0 ? std::nullopt : std::optional(holds->variable);
            }
            found = first_input_of(found);
        }
        return std::nullopt;
    }

    static Port passed_by(const GraphNode& call, const GraphNode::Argument& argument) {
        const std::size_t input = call.as<GraphNode::Calls>()->first_argument + argument.position;
        return input < call.inputs.size() ? call.inputs[input] : Port();
    }

    /// Follows the port within one scope, so the result may be an argument. Each port is followed only once.
    NodeId origin_in(std::size_t scope, Port port) {
        std::map<Port, std::optional<NodeId>>& known = origins_[scope];
        std::vector<std::optional<NodeId>*> path;
        std::optional<NodeId> origin;
        while (!origin && port.is_connected()) {
            const auto [entry, is_new] = known.try_emplace(port);
            if (!is_new && !entry->second) {
                throw damaged(graph_->info.path,
                              fmt::format("what is saved comes from a cycle through the node {}",
                                          node_at(*graph_, {scope, port.node}).name));
            }
            path.push_back(&entry->second);
            origin = is_new ? step_back(scope, port) : entry->second;
        }
        for (std::optional<NodeId>* entry : path) {
            *entry = origin.value_or(NodeId());
        }
        return origin.value_or(NodeId());
    }

    /// Moves `port` to the input that its node passes through. If there is none, returns the origin.
    std::optional<NodeId> step_back(std::size_t scope, Port& port) {
        const GraphNode& node = node_at(*graph_, {scope, port.node});
        if (const auto* relay = node.as<GraphNode::Relay>()) {
            const std::size_t input = relay->is_parallel ? port.output : 0;
            port = input < node.inputs.size() ? node.inputs[input] : Port();
            return std::nullopt;
        }
        const auto* call = node.as<GraphNode::Calls>();
        if (call == nullptr || !call->returns_results || call->scopes.size() != 1 ||
            port.output >= graph_->scopes[call->scopes[0]].results.size()) {
            return NodeId{scope, port.node};
        }
        const std::size_t called = call->scopes[0];
        if (std::ranges::count(returning_, called) > 0) {
            throw calls_itself(called);
        }
        returning_.push_back(called);
        require_depth(returning_.size());
        const NodeId result = origin_in(called, graph_->scopes[called].results[port.output]);
        returning_.pop_back();
        const auto* argument = result.exists() ? node_at(*graph_, result).as<GraphNode::Argument>() : nullptr;
        if (argument == nullptr) {
            return result;
        }
        port = passed_by(node, *argument);
        return std::nullopt;
    }

    Error calls_itself(std::size_t scope) const {
        return damaged(graph_->info.path, fmt::format("the function {} calls itself on the way to a Save op, "
                                                      "which is a cycle",
                                                      graph_->scopes[scope].name));
    }

    void require_depth(std::size_t depth) const {
        if (depth > limits::kCallDepth) {
            throw damaged(graph_->info.path,
                          fmt::format("calls are nested more than {} deep", limits::kCallDepth));
        }
    }

    /// Bounds the work: functions that each call the next twice take exponential time to trace.
    void spend(std::size_t values) {
        job_->throw_if_cancelled();
        spent_ += values;
        if (spent_ > limits::kSavedValues) {
            throw unsupported(graph_->info.path,
                              fmt::format("its Save ops and their calls come to more than {} values",
                                          grouped(limits::kSavedValues)));
        }
    }

    const Graph* graph_;
    JobContext* job_;
    /// For each scope. A port that is being followed has no origin yet.
    std::vector<std::map<Port, std::optional<NodeId>>> origins_;
    std::vector<std::set<std::uint32_t>> stops_;
    /// The calls that lead to the scope being visited, outermost first.
    std::vector<NodeId> calls_;
    /// The functions whose results are being followed.
    std::vector<std::size_t> returning_;
    std::vector<TracedSave> saves_;
    std::size_t spent_ = 0;
};

}  // namespace

std::vector<TracedSave> trace_saves(const Graph& graph, JobContext& job) {
    return CoverageTracer(graph, job).trace();
}

}  // namespace ckptscope
