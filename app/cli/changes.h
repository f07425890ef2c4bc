#pragma once

#include "app/cli/commands.h"
#include "core/workspace/editor.h"

// The commands that change a run. Each prints its plan, and then commits it.
namespace ckptscope::cli {

struct Consent {
    bool is_dry_run = false;
    /// To removing or replacing saves.
    bool is_given = false;
};

struct ChangeCall : Invocation {
    Consent consent;

    Editor editor() const { return Editor(*workspace); }
};

struct WriteOptions {
    Filter filter;
    std::vector<Rename> renames;
    bool strips_optimizer = false;
    std::optional<std::uint64_t> shards;
    /// Names or globs, with their numbers of parts.
    std::vector<std::pair<std::string, std::uint64_t>> partitions;
    std::optional<Ids> ids;
    bool drops_filtered = false;
    std::optional<std::uint64_t> least_count;
    std::vector<std::string> averaged;
    std::optional<DType> cast;
    std::string format;
    Destination destination;
};

struct RestoreOptions {
    std::string source;
    Slots slots = Slots::With;
    bool overlap = false;
};

Exit save(const ChangeCall& call, const WriteOptions& options);
Exit restore(const ChangeCall& call, const WriteOptions& options, const RestoreOptions& how);
Exit resume_from(const ChangeCall& call, bool force);
/// With an `archive`, what goes is packed into that first.
Exit rm(const ChangeCall& call, const std::vector<std::string>& paths, RemoveOptions how,
        const std::optional<std::string>& archive);
Exit prune(const ChangeCall& call, const PruneOptions& pruning, const std::optional<std::string>& archive);
Exit pack(const ChangeCall& call, const std::vector<std::string>& paths, const std::string& out);
Exit unpack(const ChangeCall& call, const std::string& out);
Exit pin(const ChangeCall& call, bool keeps_copy);
Exit unpin(const ChangeCall& call);
Exit undo(const ChangeCall& call, UndoOptions which);
Exit trash(const ChangeCall& call, bool empties);
Exit recover(const ChangeCall& call);

}  // namespace ckptscope::cli
