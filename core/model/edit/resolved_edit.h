#pragma once

#include <unordered_map>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {

/// A draft with its edits resolved: the variables that a writer must store.
struct ResolvedEdit {
    struct ShardPosition {
        std::uint64_t shard = 0;
        /// The sort key of the piece within its shard.
        std::uint64_t order = 0;
    };

    struct Item {
        Variable variable;
        /// The index of the base's variable that it comes from. For an entry of a keyed table, that is the
        /// table.
        std::size_t origin = 0;
        /// The stored variable that has exactly its values, and the checkpoint of that. Null where they are
        /// computed.
        const Variable* stored = nullptr;
        CheckpointPtr stored_in;
        /// Its rows map to different ids than in the base.
        bool is_reordered = false;
        /// The shard position of each piece.
        std::vector<ShardPosition> places;
    };

    CheckpointPtr base;
    /// Sorted bytewise by name. Names are unique. The base's manifest is not among them.
    std::vector<Item> items;
    /// The keyed tables whose entries are among `items`.
    std::vector<TablePtr> tables;
    std::uint64_t shard_count = 1;
    /// The user has chosen `shard_count`.
    bool is_resharded = false;
    /// Companion files that hold optimizer state are to be left out too.
    bool strips_optimizer = false;
    /// A cast or a mean brings NaN or infinities.
    bool gains_non_finite = false;
    /// The dtype of a cast that has dequantized the weights, so that the model's config is out of date.
    std::optional<DType> dequantized_to;
    /// The number in the new save's name, if the base's plain counter is to match it.
    std::optional<std::uint64_t> step;
    /// It is written outside the run (`--out`), so only the files that belong to a model are copied.
    bool is_export = false;
    /// The save's other parts that change, each with that part as its base.
    std::vector<ResolvedEdit> parts;
    /// The rest, which are copied.
    std::vector<CheckpointPtr> copied_parts;
    /// For an element of `parts`: that part is not written at all.
    bool is_left_out = false;

    /// For each variable of the base, its name now; nothing for one that is left out.
    std::vector<std::optional<std::string>> new_names() const;
    /// Whether all of the base's variables are there, under their old names.
    bool keeps_names() const;
    /// Whether they have their old values too, as when only the sharding changes.
    bool keeps_values() const;
    /// Whether the item has the dtype and the values of the base's variable.
    bool keeps_values(const Item& item) const;
};

/// The bytes that a piece takes: an estimate for strings, and 0 for computed ones.
std::uint64_t piece_bytes(const Variable& variable, const Piece& piece);

/// A replayed increment reads its own files too, but its run saves in as many shards as its base has.
std::uint64_t shard_count_of(const Checkpoint& checkpoint);

/// Where the pieces of a checkpoint lie.
class ShardPositions {
public:
    explicit ShardPositions(const Checkpoint& checkpoint);

    ResolvedEdit::ShardPosition of(const Piece& piece) const;

private:
    std::unordered_map<const File*, std::uint64_t> shard_numbers_;
};

}  // namespace ckptscope
