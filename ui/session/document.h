#pragma once

#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/model/checkpoint/folding.h"
#include "core/model/checkpoint/shard_layout.h"
#include "core/model/edit/draft.h"

namespace ckptscope::ui {

/// An open checkpoint with what the views derive from it, all worked out off the GUI thread and never
/// changed.
struct Document {
    struct Traits {
        /// The head of the group that the variable is a member of.
        std::optional<std::size_t> head;
        /// The group that it heads.
        std::optional<std::size_t> group;
        /// The keyed table that it is an entry of.
        std::optional<std::size_t> table;
        /// The rank of its scope by size, which decides its colour.
        std::size_t scope = 0;
        /// Its place in the natural order of display names.
        std::size_t order = 0;
        // The variable's own, kept close together for the search, which goes through all at each key.
        std::uint64_t bytes = 0;
        std::uint64_t count = 0;
        std::string_view name;
        Role role = Role::Weight;
    };

    explicit Document(CheckpointPtr opened);
    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;

    /// What the backend knows it by.
    CheckpointPtr handle;
    const Checkpoint& checkpoint = *handle;
    CheckpointPtr by_tables = folded(handle);
    ShardLayout layout;
    /// For each variable.
    std::vector<Traits> traits;
    /// By falling size.
    std::vector<std::string> scopes;
    std::vector<std::string> summary;
    /// For each shard, its file's name without what all of them share: "data-00003".
    std::vector<std::string> shard_names;
    /// Indexes `layout.shards`.
    std::unordered_map<const File*, std::size_t> shard_of;
    /// Each variable's names in lower case, for searching.
    std::vector<std::string> search_text;

    CheckpointName name() const { return {checkpoint.path, checkpoint.name}; }
    const Variable& variable(std::size_t index) const { return checkpoint.variables.at(index); }
    /// With one variable for each keyed table. Comparisons, drift and drafts go by its names.
    const Checkpoint& model() const { return *by_tables; }
    /// A stored variable's name there: its own, or its table's.
    const std::string& model_name(std::size_t index) const;
    /// The stored variable of such a name, or the one that stands for the table: its first values.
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
    std::set<PieceId> corrupt_pieces;
    bool is_verified = false;
    /// Its files are no longer the ones that were opened.
    bool is_stale = false;
    /// They have left the run altogether.
    bool is_gone = false;
};

}  // namespace ckptscope::ui
