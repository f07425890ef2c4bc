#include "core/model/checkpoint/tied_weights.h"

#include <unordered_map>

namespace ckptscope {

Ties ties_in(const Checkpoint& checkpoint) {
    std::unordered_map<const Source*, std::vector<std::size_t>> users;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& variable = checkpoint.variables[index];
        if (!variable.pieces.empty() && variable.count() > 0 && !variable.table) {
            users[variable.pieces[0].source.get()].push_back(index);
        }
    }
    Ties ties;
    const auto add = [&ties](std::vector<std::size_t> indexes) {
        const auto tie = std::make_shared<const std::vector<std::size_t>>(std::move(indexes));
        std::ranges::for_each(*tie, [&](std::size_t index) { ties.emplace(index, tie); });
    };
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order gives the same ties
    for (auto& [source, indexes] : users) {
        std::erase_if(indexes, [&checkpoint, first = indexes[0]](std::size_t index) {
            return !std::ranges::equal(checkpoint.variables[index].pieces, checkpoint.variables[first].pieces,
                                       {}, &Piece::source, &Piece::source);
        });
        if (indexes.size() > 1 && !source->extents().empty()) {
            add(std::move(indexes));
        }
    }
    for (const std::vector<std::string>& names : checkpoint.tied_apart) {
        std::vector<std::size_t> indexes;
        std::ranges::transform(names, std::back_inserter(indexes), [&checkpoint](const std::string& name) {
            return checkpoint.index_of(name).value();
        });
        add(std::move(indexes));
    }
    return ties;
}

}  // namespace ckptscope
