#include "core/formats/node_names.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace ckptscope {

NodeNames::NodeNames(const GraphScope& scope) : scope_(&scope) {
    nodes_.reserve(scope.nodes.size());
    for (std::uint32_t index = 0; index < scope.nodes.size(); ++index) {
        if (!nodes_.emplace(scope.nodes[index].name, index).second) {
            repeated_.insert(scope.nodes[index].name);
        }
    }
}

std::uint32_t NodeNames::find(std::string_view name) const {
    const auto found = nodes_.find(name);
    return found == nodes_.end() ? Port::kNowhere : found->second;
}

std::uint32_t NodeNames::resolve(std::string_view name) {
    const std::uint32_t node = find(name);
    if (node == Port::kNowhere) {
        missed_.emplace(name);
    }
    return node;
}

void NodeNames::report(const std::string& path, Findings& findings) const {
    const std::string where = scope_->name.empty() ? "" : fmt::format("in {}, ", scope_->name);
    const auto list_of = [](const std::set<std::string>& names) {
        return listed(std::vector(names.begin(), names.end()));
    };
    if (!repeated_.empty()) {
        add_error(findings, path, fmt::format("{}nodes share a name: {}", where, list_of(repeated_)));
    }
    if (!missed_.empty()) {
        add_error(findings, path,
                  fmt::format("{}edges name nodes that are not there: {}", where, list_of(missed_)),
                  "The file may be cut short.");
    }
}

}  // namespace ckptscope
