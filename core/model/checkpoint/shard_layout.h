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

    PieceId id;
    Extent extent;
    Kind kind = Kind::Values;

    bool is_replica() const { return kind == Kind::Replica; }
};

struct Shard {
    FilePtr file;
    /// The file's name, with its folder if each shard has its own: "rank_3/net.ckpt".
    std::string name;
    /// The file's size, or what it should be if that is more.
    std::uint64_t bytes = 0;
    /// Sorted by offset.
    std::vector<Placement> placements;
    /// Bytes that only fill up a rank's share. Sorted by offset.
    std::vector<Extent> padding;
    std::optional<RankPosition> rank;

    bool is_present() const { return file->fault() == nullptr; }
    std::uint64_t missing_bytes() const { return bytes - file->size(); }
};

/// A checkpoint seen from its files.
struct ShardLayout {
    std::vector<Shard> shards;

    static ShardLayout of(const Checkpoint& checkpoint);

    std::uint64_t bytes() const;
    double mean_bytes() const;
    /// Null if there is no shard.
    const Shard* largest() const;
    /// The largest shard's size divided by the mean; nullopt if all are empty.
    std::optional<double> imbalance() const;
};

}  // namespace ckptscope
