#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

std::vector<std::optional<std::string>> ResolvedEdit::new_names() const {
    std::vector<std::optional<std::string>> names(base->variables.size());
    if (base->manifest) {
        names[*base->manifest] = base->variables[*base->manifest].name;
    }
    for (const Item& item : items) {
        names[item.origin] = item.variable.name;
    }
    return names;
}

bool ResolvedEdit::keeps_names() const {
    return std::ranges::equal(new_names(), base->variables, std::equal_to(), {}, &Variable::name);
}

std::uint64_t piece_bytes(const Variable& variable, const Piece& piece) {
    return Variable{.dtype = variable.dtype, .shape = piece.box.shape, .pieces = {piece}}.bytes();
}

ShardPositions::ShardPositions(const Checkpoint& checkpoint) {
    for (const FilePtr& shard : checkpoint.shards) {
        shard_numbers_.emplace(shard.get(), shard_numbers_.size());
    }
}

ResolvedEdit::ShardPosition ShardPositions::of(const Piece& piece) const {
    const std::vector<Extent> extents = piece.source->extents();
    const auto shard = extents.empty() ? shard_numbers_.end() : shard_numbers_.find(extents[0].file.get());
    return shard == shard_numbers_.end()
               ? ResolvedEdit::ShardPosition()
               : ResolvedEdit::ShardPosition{.shard = shard->second, .order = extents[0].offset};
}

}  // namespace ckptscope
