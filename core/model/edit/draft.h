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

/// Which rows of its variables a restoration takes. Their optimizer slots get the same rows.
struct RowChoice {
    enum class Kind : std::uint8_t {
        All,
        /// The rows with NaN or Inf in the variable or in one of its slots.
        NotFinite,
        Listed,
        /// Each word's row goes from its place in the source to its place in the base.
        ByVocabulary,
    };

    Kind kind = Kind::All;
    /// As typed: "3,17,100:200", or "@" and a file's path. The numbers are keys in a keyed table, ids if the
    /// draft has `ids`, and otherwise rows.
    std::string list;
    /// The paths of the source's vocabulary and of the base's.
    std::string vocabulary_from;
    std::string vocabulary_to;
    /// Variables that have the vocabulary's size, but are not indexed by it.
    std::set<std::string> unrelated;
    /// Targets that only a glob has matched, which does not say that the vocabulary indexes them.
    std::set<std::string> unconfirmed;
    /// The number of values in a row, for variables whose shape was not saved.
    std::optional<std::uint64_t> width;

    bool operator==(const RowChoice&) const = default;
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
    RowChoice rows;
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
    /// A variable that is restored whole overrides the earlier ones. Rows on top of those are refused.
    std::vector<RestorationFrom<CheckpointRef>> restorations;
    /// Floats become their mean over the base and these.
    std::vector<CheckpointRef> averaged;
    /// A LoRA adapter to merge into the base.
    std::optional<CheckpointRef> adapter;
};

/// What the user asks for. Its checkpoints are reopened for each plan, so no plan uses a stale index.
using Draft = DraftOf<CheckpointName>;
using Restoration = RestorationFrom<CheckpointName>;
/// A draft whose checkpoints are open.
using OpenDraft = DraftOf<CheckpointPtr>;
using OpenRestoration = RestorationFrom<CheckpointPtr>;

}  // namespace ckptscope
