#pragma once

#include <map>
#include <set>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/renames.h"

namespace ckptscope {

/// What becomes of the optimizer slots of a restored variable.
enum class Slots : std::uint8_t { With, Keep, Zero };

/// The partition strategy of a partitioned table: mod or div. No checkpoint records it.
enum class Ids : std::uint8_t {
    /// Id i is in part i mod parts.
    Mod,
    /// Each part holds a range of ids, so row r of the joined table is id r.
    Div,
};

/// A checkpoint that need not be open.
struct CheckpointName {
    std::string path;
    /// The display name.
    std::string name;
};

/// Variables of the base that take their values from another checkpoint.
template <typename CheckpointRef>
struct RestorationFrom {
    CheckpointRef source;
    /// By their stored names in the base.
    std::set<std::string> targets;
    /// From the source's names to the base's.
    std::vector<Rename> renames;
    Slots slots = Slots::With;
    /// Where shapes differ, copy the common part and keep the base's values elsewhere.
    bool overlap = false;
};

/// The edits that need no other checkpoint. They go by the stored names of the base.
struct Edits {
    /// Their slots, averages and copies are dropped with them.
    std::set<std::string> dropped;
    /// If this is set, only these are written, with the scales that they need.
    std::optional<std::set<std::string>> selected;
    bool strips_optimizer = false;
    /// The number of parts along the first axis. A variable's slots follow it.
    std::map<std::string, std::uint64_t> partitions;
    std::optional<Ids> ids;
    /// For keyed tables: drop the keys that the filter has not admitted, and those seen fewer times than
    /// this.
    bool drops_filtered = false;
    std::optional<std::uint64_t> least_count;
    /// Floats are rounded to this type.
    std::optional<DType> cast;
    std::vector<Rename> renames;
    /// Redistribute the pieces over this many shards.
    std::optional<std::uint64_t> shards;
    /// The id of the format to write; empty for the base's.
    std::string format;
};

/// A base checkpoint and the edits to it. It holds no values and touches no disk, so a copy of it is an undo
/// point.
template <typename CheckpointRef>
struct DraftOf : Edits {
    CheckpointRef base;
    /// If several restore the same variable, the last one wins.
    std::vector<RestorationFrom<CheckpointRef>> restorations;
    /// Floats become their mean over the base and these.
    std::vector<CheckpointRef> averaged;
};

/// What the user asks for. Its checkpoints are reopened for each plan, so no plan uses a stale index.
using Draft = DraftOf<CheckpointName>;
using Restoration = RestorationFrom<CheckpointName>;
/// A draft whose checkpoints are open.
using OpenDraft = DraftOf<CheckpointPtr>;
using OpenRestoration = RestorationFrom<CheckpointPtr>;

}  // namespace ckptscope
