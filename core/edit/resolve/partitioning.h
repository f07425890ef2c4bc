#pragma once

#include "core/model/edit/draft.h"
#include "core/model/edit/resolved_edit.h"
#include "core/model/source/computed_sources.h"

namespace ckptscope {

/// Maps a table's rows to ids. Throws for `Ids::Mod` if its slices are not those of a partitioner.
PartitionStrategy partition_strategy_of(const Variable& table, std::optional<Ids> ids);

/// Whether the variable's parts may use a partition strategy. In other frameworks, pieces are row ranges.
inline bool is_partitioned_table(const Checkpoint& checkpoint, const Variable& variable) {
    return checkpoint.format.partitions_tables && variable.pieces.size() > 1;
}

/// For a user who has not given the table's partition strategy.
inline Hint ids_hint() {
    return Hint::imperative("Give", Remedy::IdsByMod,
                            "if the model looks it up with embedding_lookup's default strategy") +
           Hint::imperative("Give", Remedy::IdsByDiv, "if it uses \"div\", or if this is not an embedding");
}

/// Cuts an item into this many parts along its first axis, as a partitioner would, and keeps each id's
/// vector.
void repartition(ResolvedEdit::Item& item, std::uint64_t parts, std::optional<Ids> ids);

}  // namespace ckptscope
