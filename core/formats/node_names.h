#pragma once

#include <set>
#include <string_view>
#include <unordered_map>

#include "core/model/graph/graph.h"

namespace ckptscope {

/// Looks up nodes by the names in edges, and records duplicate and missing names, which a framework rejects.
class NodeNames {
public:
    /// The scope's nodes must not be renamed or moved while this object is in use.
    explicit NodeNames(const GraphScope& scope);

    /// `Port::kNowhere` if there is no such node.
    std::uint32_t find(std::string_view name) const;
    /// Like `find`, but records a missing name for `report`.
    std::uint32_t resolve(std::string_view name);

    /// Adds one finding for duplicate names and one for missing names.
    void report(const std::string& path, Findings& findings) const;

private:
    const GraphScope* scope_;
    std::unordered_map<std::string_view, std::uint32_t> nodes_;
    std::set<std::string> repeated_;
    std::set<std::string> missed_;
};

}  // namespace ckptscope
