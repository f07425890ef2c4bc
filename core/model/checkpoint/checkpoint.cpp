#include "core/model/checkpoint/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>

namespace ckptscope {

const std::string& SavePart::file() const {
    return !checkpoint->path.ends_with('/' + name) ? checkpoint->name : name;
}

std::string RankPosition::text() const {
    std::string words;
    for (const auto& [noun, number] :
         {std::pair("data rank", data), {"tensor rank", tensor}, {"pipeline stage", pipeline}}) {
        if (number) {
            words += fmt::format("{}{} {}", words.empty() ? "" : ", ", noun, *number);
        }
    }
    return words;
}

std::optional<std::size_t> Checkpoint::index_of(std::string_view stored_name) const {
    const auto found = std::ranges::lower_bound(variables, stored_name, std::less(), &Variable::name);
    if (found == variables.end() || found->name != stored_name) {
        return std::nullopt;
    }
    return static_cast<std::size_t>(found - variables.begin());
}

void Checkpoint::for_each_copy(const std::function<void(PieceId, const Source&)>& visit) const {
    for (PieceId id; id.variable < variables.size(); ++id.variable) {
        for (id.piece = 0; id.piece < variables[id.variable].pieces.size(); ++id.piece) {
            visit(id, *piece(id).source);
            for (const SourcePtr& replica : piece(id).replicas) {
                visit(id, *replica);
            }
        }
    }
}

std::uint64_t Checkpoint::bytes() const {
    std::uint64_t total = 0;
    for (const Variable& variable : variables) {
        total += variable.bytes();
    }
    return total;
}

std::uint64_t Checkpoint::parameter_count() const {
    std::uint64_t total = 0;
    for (const Variable& variable : variables) {
        total += is_parameter(variable) ? variable.count() : 0;
    }
    return total;
}

}  // namespace ckptscope
