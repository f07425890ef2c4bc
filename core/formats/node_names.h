#pragma once

#include <string_view>
#include <unordered_map>

#include "core/model/graph/graph.h"

namespace ckptscope {

/// Finds the nodes that edges name, and keeps count of what a framework would refuse to load.
class NodeNames {
public:
    /// The scope's nodes must keep their names and places for as long as this is used.
    explicit NodeNames(const GraphScope& scope);

    /// `Port::kNowhere` if there is no such node.
    std::uint32_t find(std::string_view name) const;
    /// The same, but a miss is remembered.
    std::uint32_t resolve(std::string_view name);

    /// Adds a finding for the repeated names and one for the misses.
    void report(const std::string& path, Findings& findings) const;

private:
    const GraphScope* scope_;
    std::unordered_map<std::string_view, std::uint32_t> nodes_;
    std::vector<std::string> repeated_;
    std::vector<std::string> missed_;
};

}  // namespace ckptscope
