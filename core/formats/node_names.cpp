#include "core/formats/node_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/formats/errors.h"

namespace ckptscope {
namespace {

std::string listed_once(std::vector<std::string> names) {
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return listed(names);
}

}  // namespace

NodeNames::NodeNames(const GraphScope& scope) : scope_(&scope) {
    nodes_.reserve(scope.nodes.size());
    for (std::uint32_t index = 0; index < scope.nodes.size(); ++index) {
        if (!nodes_.emplace(scope.nodes[index].name, index).second) {
            repeated_.push_back(scope.nodes[index].name);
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
        missed_.emplace_back(name);
    }
    return node;
}

void NodeNames::report(const std::string& path, Findings& findings) const {
    const std::string where = scope_->name.empty() ? "" : fmt::format("in {}, ", scope_->name);
    if (!repeated_.empty()) {
        add_error(findings, path, fmt::format("{}nodes share a name: {}", where, listed_once(repeated_)));
    }
    if (!missed_.empty()) {
        add_error(findings, path,
                  fmt::format("{}edges name nodes that are not there: {}", where, listed_once(missed_)),
                  "The file may be cut short.");
    }
}

}  // namespace ckptscope
