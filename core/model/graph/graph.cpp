#include "core/model/graph/graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace ckptscope {

std::optional<Shape> known_shape(const std::vector<std::int64_t>& lengths) {
    const Shape shape(lengths.begin(), lengths.end());
    const bool is_known = std::ranges::none_of(lengths, [](std::int64_t length) { return length < 0; });
    return is_known && is_possible(shape) ? std::optional(shape) : std::nullopt;
}

std::vector<std::uint32_t> find_cycle(const GraphScope& scope) {
    enum class State : std::uint8_t { Unseen, OnPath, Done };
    std::vector<State> states(scope.nodes.size());
    // A chain may be as long as the graph, so the path is not kept on the call stack.
    std::vector<std::uint32_t> path;
    std::vector<std::size_t> edges_taken;
    const auto enter = [&](std::uint32_t node) {
        if (states[node] == State::Unseen && scope.nodes[node].as<GraphNode::LoopBack>() == nullptr) {
            states[node] = State::OnPath;
            path.push_back(node);
            edges_taken.push_back(0);
        }
    };
    for (std::uint32_t start = 0; start < scope.nodes.size(); ++start) {
        for (enter(start); !path.empty();) {
            const GraphNode& node = scope.nodes[path.back()];
            const std::size_t edge = edges_taken.back()++;
            if (edge == node.inputs.size() + node.controls.size()) {
                states[path.back()] = State::Done;
                path.pop_back();
                edges_taken.pop_back();
                continue;
            }
            const std::uint32_t source =
                edge < node.inputs.size() ? node.inputs[edge].node : node.controls[edge - node.inputs.size()];
            if (source != Port::kNowhere && states[source] == State::OnPath) {
                return {path.rbegin(), std::make_reverse_iterator(std::ranges::find(path, source))};
            }
            if (source != Port::kNowhere) {
                enter(source);
            }
        }
    }
    return {};
}

std::string cycle_text(const GraphScope& scope, const std::vector<std::uint32_t>& cycle) {
    std::vector<std::string> names;
    std::ranges::transform(cycle, std::back_inserter(names),
                           [&scope](std::uint32_t node) { return scope.nodes[node].name; });
    return names.size() == 1 ? fmt::format("the node {} is its own input, which is a cycle", names[0])
                             : fmt::format("the nodes {} form a cycle", listed(names));
}

}  // namespace ckptscope
