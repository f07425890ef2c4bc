#pragma once

#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/lost_regions.h"
#include "core/model/checkpoint/shard_layout.h"
#include "core/model/edit/draft.h"

namespace ckptscope::ui {

/// An open checkpoint and the data that the views derive from it. It is built off the GUI thread and is
/// immutable.
struct Document {
    struct Traits {
        /// If the variable is a group member, such as a slot: the variable that it belongs to.
        std::optional<std::size_t> head;
        /// The group that this variable is the head of.
        std::optional<std::size_t> group;
        /// The keyed table that it is an entry of.
        std::optional<std::size_t> table;
        /// The rank of its scope by size, which decides its colour.
        std::size_t scope = 0;
        /// Its position in the natural order of display names.
        std::size_t order = 0;
        // Copied from the variable for cache locality: the search scans all of them at each keystroke.
        std::uint64_t bytes = 0;
        std::uint64_t count = 0;
        std::string_view name;
        Role role = Role::Weight;
        /// Only the order of the model's modules says that this slot belongs to its head.
        bool is_unconfirmed = false;
    };

    explicit Document(CheckpointPtr opened);
    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;

    /// The handle to pass to the backend.
    CheckpointPtr handle;
    const Checkpoint& checkpoint = *handle;
    CheckpointPtr by_tables = join_tables(handle);
    ShardLayout layout;
    /// One entry for each variable.
    std::vector<Traits> traits;
    /// Largest first.
    std::vector<std::string> scopes;
    std::vector<std::string> summary;
    /// Indexes `layout.shards`.
    std::unordered_map<const File*, std::size_t> shard_of;
    /// Each variable's names in lower case, for searching.
    std::vector<std::string> search_text;

    CheckpointName name() const { return {checkpoint.path, checkpoint.name}; }
    const Variable& variable(std::size_t index) const { return checkpoint.variables.at(index); }
    /// The checkpoint with each keyed table as one variable. Comparisons, drift and drafts use its names.
    const Checkpoint& model() const { return *by_tables; }
    /// A stored variable's name in `model()`: its own name, or its table's.
    const std::string& model_name(std::size_t index) const;
    /// The stored variable for a name in `model()`. For a table, the values of its first non-empty part.
    std::optional<std::size_t> stored_as(std::string_view model_name) const;
    bool is_slot(std::size_t index) const { return traits.at(index).role == Role::OptimizerState; }
    /// The variable must be a member of a group.
    const Group::Member& membership(std::size_t index) const;
    /// A group member's name within its group; any other variable's display name.
    const std::string& short_name(std::size_t index) const;
};

using DocumentPtr = std::shared_ptr<const Document>;

/// What is known to be wrong with the open checkpoint. It grows when the checkpoint is verified.
struct Health {
    Findings findings;
    std::set<std::size_t> damaged_variables;
    CorruptPieces corrupt_pieces;
    bool is_verified = false;
    /// The files have changed since the checkpoint was opened.
    bool is_stale = false;
    /// The files have been removed from the run.
    bool is_gone = false;
};

}  // namespace ckptscope::ui
