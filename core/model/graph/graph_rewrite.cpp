#include "core/model/graph/graph_rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace ckptscope {

std::string_view name_of(GraphEdit::Kind kind) {
    constexpr std::array<std::string_view, 5> kNames = {"marked", "removed", "rewired", "inputs", "outputs"};
    return kNames.at(static_cast<std::size_t>(kind));
}

std::string edges_text(std::span<const std::string> edges, std::size_t most) {
    std::vector<std::string> first;
    std::ranges::replace_copy(edges.first(std::min(edges.size(), most)), std::back_inserter(first),
                              std::string(), R"("")");
    return fmt::format("{}{}", fmt::join(first, ", "),
                       edges.size() > most ? fmt::format(" and {} more", grouped(edges.size() - most)) : "");
}

std::string GraphChanges::summary() const {
    if (edits.empty()) {
        return "This graph has no Save node, so the pass changes nothing.";
    }
    const auto count = [this](GraphEdit::Kind kind, std::string_view noun) {
        return count_of(static_cast<std::uint64_t>(std::ranges::count(edits, kind, &GraphEdit::kind)), noun);
    };
    return fmt::format("The pass marks {} as saved, removes {} and rewires {}.",
                       count(GraphEdit::Kind::Marked, "variable"), count(GraphEdit::Kind::Removed, "node"),
                       count(GraphEdit::Kind::Rewired, "node"));
}

}  // namespace ckptscope
