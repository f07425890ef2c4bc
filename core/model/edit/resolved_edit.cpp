#include "core/model/edit/resolved_edit.h"

#include <ranges>

namespace ckptscope {
namespace {

bool has_same_entries(const ResolvedEdit& resolved, std::size_t table) {
    std::vector<std::string> names;
    for (const ResolvedEdit::Item& item : resolved.items) {
        if (item.origin == table) {
            names.push_back(item.variable.name);
        }
    }
    std::vector<std::string> before = resolved.base->variables[table].table->entry_names();
    std::ranges::sort(before);
    return names == before;
}

}  // namespace

std::vector<std::optional<std::string>> ResolvedEdit::new_names() const {
    std::vector<std::optional<std::string>> names(base->variables.size());
    if (base->manifest) {
        names[*base->manifest] = base->variables[*base->manifest].name;
    }
    for (const Item& item : items) {
        names[item.origin] = item.variable.name;
    }
    // A table keeps its name only if all of its entries keep theirs.
    for (const TablePtr& table : tables) {
        const std::optional<std::size_t> was = base->index_of(table->name.text());
        if (was && base->variables[*was].table && has_same_entries(*this, *was)) {
            names[*was] = table->name.text();
        }
    }
    return names;
}

bool ResolvedEdit::keeps_names() const {
    return std::ranges::equal(new_names(), base->variables, std::equal_to(), {}, &Variable::name);
}

bool ResolvedEdit::keeps_values(const Item& item) const {
    const auto has_values_of = [&item](const Variable& old) {
        return item.variable.dtype == old.dtype &&
               std::ranges::equal(item.variable.pieces, old.pieces, {}, &Piece::source, &Piece::source);
    };
    const auto is_in = [&](const KeyedTable::Part& part) {
        return std::ranges::any_of(part.entries | std::views::values, [&](const Variable& entry) {
            return entry.name == item.variable.name && has_values_of(entry);
        });
    };
    const Variable& before = base->variables[item.origin];
    return before.table ? std::ranges::any_of(before.table->parts, is_in) : has_values_of(before);
}

bool ResolvedEdit::keeps_values() const {
    return keeps_names() &&
           std::ranges::all_of(items, [this](const Item& item) { return keeps_values(item); });
}

std::uint64_t piece_bytes(const Variable& variable, const Piece& piece) {
    return Variable{.dtype = variable.dtype, .shape = piece.box.shape, .pieces = {piece}}.bytes();
}

std::uint64_t shard_count_of(const Checkpoint& checkpoint) {
    return static_cast<std::uint64_t>(std::ranges::count_if(checkpoint.shards, [&](const FilePtr& shard) {
        return shard->path().starts_with(checkpoint.base_path);
    }));
}

ShardPositions::ShardPositions(const Checkpoint& checkpoint) {
    const std::uint64_t count = std::max<std::uint64_t>(shard_count_of(checkpoint), 1);
    for (const FilePtr& shard : checkpoint.shards) {
        shard_numbers_.emplace(shard.get(), shard_numbers_.size() % count);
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
