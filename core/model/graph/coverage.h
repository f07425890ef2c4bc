#pragma once

#include "core/model/graph/graph.h"

namespace ckptscope {

/// Which variables a graph saves, where it saves them, and which variables it never saves.
struct Coverage {
    /// One value that a Save op writes.
    struct Entry {
        std::size_t op = 0;
        /// Nullopt for a value that is not a variable.
        std::optional<std::size_t> variable;
        /// Empty if it is only known at run time.
        std::string key;
        std::string slice;
        /// What the checkpoint should have under the key.
        std::optional<Shape> shape;
    };

    struct SaveOp {
        std::string name;
        std::string op;
        /// The function or subgraph that it is in; empty for the main graph.
        std::string scope;
        std::string device;
        std::size_t saver = 0;
        std::optional<std::int64_t> shard;
        std::vector<std::size_t> entries;
    };

    /// The Save ops that write one checkpoint together.
    struct Saver {
        std::string name;
        std::string version;
        /// Nullopt where the framework has no such thing.
        std::optional<bool> is_sharded;
        /// A graph stores the settings of at most one of its Savers.
        std::optional<SaverSettings> settings;
        std::vector<std::size_t> ops;
    };

    enum class Persistence : std::uint8_t {
        /// A restart loses it.
        Lost,
        /// It is not saved, by design.
        Exempt,
        Saved,
    };

    struct Variable : GraphVariable {
        Persistence persistence = Persistence::Saved;
        /// Why it is not saved, as a phrase for a message.
        std::string reason;
        std::vector<std::size_t> entries;

        /// "4 × 2", "keys × 16", or nothing.
        std::string shape_text() const;
    };

    GraphInfo info;
    std::size_t node_count = 0;
    /// Sorted by persistence, and then by name.
    std::vector<Variable> variables;
    std::vector<Saver> savers;
    std::vector<SaveOp> ops;
    std::vector<Entry> entries;
    /// The Savers that should be sharded, and are not.
    Findings unsharded;
    /// All findings, including `unsharded`.
    Findings findings;
    std::vector<std::string> notes;

    std::size_t count(Persistence persistence) const;
    /// Whether the Saver with `settings` (or else any Saver) is sharded. Nullopt if there is no Saver.
    std::optional<bool> is_sharded() const;
    /// Its name in a checkpoint; for a keyed table, the whole table's.
    const std::string& key_of(const Variable& variable) const;
    /// Without duplicates. Keys include their slices, and are listed only if they differ from the variable's
    /// name.
    std::vector<std::string> ops_of(const Variable& variable) const;
    std::vector<std::string> other_keys_of(const Variable& variable) const;
    /// The kind of graph and its size.
    std::vector<std::string> summary() const;
    /// Example: "It saves 4 of its 8 variables. A restart loses 4."
    std::string verdict() const;
    /// Example: "format V2, not sharded, max_to_keep 5"
    static std::string settings_text(const Saver& saver);
    /// "00001-of-00003", as in its file's name; empty for an op that names no shard.
    std::string shard_text(const SaveOp& op) const;
};

/// The id in scripted output, such as "lost".
std::string_view name_of(Coverage::Persistence persistence);

}  // namespace ckptscope
