#include "core/model/checkpoint/tied_weights.h"

#include <unordered_map>

namespace ckptscope {

Ties ties_in(const Checkpoint& checkpoint) {
    std::unordered_map<const Source*, std::vector<std::size_t>> users;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& variable = checkpoint.variables[index];
        if (variable.pieces.size() == 1 && variable.count() > 0 && !variable.table) {
            users[variable.pieces[0].source.get()].push_back(index);
        }
    }
    Ties ties;
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order gives the same ties
    for (auto& [source, indexes] : users) {
        if (indexes.size() > 1 && !source->extents().empty()) {
            const auto tie = std::make_shared<const std::vector<std::size_t>>(std::move(indexes));
            std::ranges::for_each(*tie, [&](std::size_t index) { ties.emplace(index, tie); });
        }
    }
    return ties;
}

}  // namespace ckptscope
