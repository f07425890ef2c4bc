#pragma once

#include <optional>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// Where a piece, or its share of one, lies in a shard.
struct Placement {
    enum class Kind : std::uint8_t {
        Values,
        Replica,
        /// One of the variable's `working_copies`. The number of the piece is then 0.
        WorkingCopy,
    };
    /// Which of the piece's elements the extent holds.
    enum class Coverage : std::uint8_t {
        All,
        /// Consecutive ones, from `first_element` on.
        Run,
        /// Only the format's reader knows which.
        Some,
    };

    PieceId id;
    Extent extent;
    std::uint64_t first_element = 0;
    Kind kind = Kind::Values;
    Coverage coverage = Coverage::All;
    /// For a run: the bytes of one element.
    std::uint8_t width = 1;

    std::uint64_t run_length() const { return extent.length / width; }
    /// The piece's box. A working copy has the whole variable.
    Box box(const Checkpoint& checkpoint) const;
};

struct Shard {
    enum class State : std::uint8_t { Whole, Missing, Unreadable, Truncated };

    FilePtr file;
    /// The file's name, with its folder if each shard has its own: "rank_3/net.ckpt".
    std::string name;
    /// The same without what all shards have in common: "rank_3", "data-00003".
    std::string short_name;
    /// The file's size, or what it should be if that is more.
    std::uint64_t bytes = 0;
    std::uint64_t replica_bytes = 0;
    std::uint64_t working_copy_bytes = 0;
    std::uint64_t padding_bytes = 0;
    /// Sorted by offset.
    std::vector<Placement> placements;
    /// Bytes that only fill up a rank's share. Sorted by offset.
    std::vector<Extent> padding;
    /// It has no numbers unless ranks wrote the checkpoint.
    RankPosition rank;
    /// No other file has the same `rank`, which has a number.
    bool is_named_by_rank = false;
    /// Indexes `ShardLayout::groups`.
    std::size_t group = 0;

    bool is_present() const { return file->fault() == nullptr; }
    std::uint64_t missing_bytes() const { return bytes - file->size(); }
    State state() const;
    /// Its data rank, or else its tensor rank.
    std::optional<std::uint64_t> rank_number() const { return rank.data ? rank.data : rank.tensor; }
};

/// Consecutive shards that hold the same kind of thing for one pipeline stage. Only their sizes are
/// comparable.
struct ShardGroup {
    std::size_t first = 0;
    std::size_t count = 0;
    /// The groups that differ only in their stage are consecutive, and have the same number here.
    std::size_t kind = 0;
    /// Indexes `ShardLayout::shards`.
    std::size_t largest = 0;
    /// Of the files that can be read.
    double mean_bytes = 0;
    /// The largest file's size divided by that mean. Nullopt if sizes need not be similar, as when each
    /// variable has its own file.
    std::optional<double> imbalance;

    std::size_t end() const { return first + count; }
};

/// A checkpoint seen from its files.
struct ShardLayout {
    /// Sorted by what they hold, and then by pipeline stage, tensor rank and data rank.
    std::vector<Shard> shards;
    std::vector<ShardGroup> groups;

    static ShardLayout of(const Checkpoint& checkpoint);

    std::span<const Shard> shards_in(const ShardGroup& group) const {
        return std::span(shards).subspan(group.first, group.count);
    }
    std::uint64_t bytes() const;
    /// Null if there is no shard.
    const Shard* largest() const;
    /// The largest shard's size divided by the mean of all; nullopt if all are empty.
    std::optional<double> imbalance() const;
};

}  // namespace ckptscope
