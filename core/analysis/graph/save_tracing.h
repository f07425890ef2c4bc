#pragma once

#include "core/base/job_context.h"
#include "core/model/graph/graph.h"

// Traces the inputs of each Save op back to their origins, through pass-through ops and function calls.
namespace ckptscope {

/// A node, and the scope that it is in.
struct NodeId {
    std::size_t scope = 0;
    std::uint32_t node = Port::kNowhere;

    bool exists() const { return node != Port::kNowhere; }
    auto operator<=>(const NodeId&) const = default;
};

inline const GraphNode& node_at(const Graph& graph, const NodeId& id) {
    return graph.scopes[id.scope].nodes[id.node];
}

/// A Save op, as one chain of calls reaches it.
struct TracedSave {
    struct Value {
        /// The first node that does more than pass the value through.
        NodeId origin;
        /// If the origin is not a variable: the variable that it is computed from, following first inputs.
        std::optional<std::size_t> made_from;
    };

    NodeId node;
    /// The op itself, or the outermost call.
    NodeId root;
    /// The node that names its shard, if there is one.
    NodeId shard_name;
    /// Where the name of the whole checkpoint comes from.
    NodeId prefix;
    /// One for each of `SaveNode::values`.
    std::vector<Value> values;
};

/// Traces all Save ops, in file order. Throws if a trace meets a cycle, or exceeds the call limits.
std::vector<TracedSave> trace_saves(const Graph& graph, JobContext& job);

}  // namespace ckptscope
