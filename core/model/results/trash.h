#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/text.h"

namespace ckptscope {

/// One change to a run, and what is still kept of the files that it removed.
struct PastChange {
    std::uint64_t number = 0;
    std::string title;
    std::optional<Time> time;
    std::string framework;
    /// It undoes another change.
    bool is_undo = false;
    bool is_undone = false;
    /// It deleted files permanently, and so cannot be undone.
    bool is_permanent = false;
    /// The saves that it has put in the trash, and that are still there.
    std::vector<std::string> trashed;
    std::uint64_t trash_bytes = 0;
    std::uint64_t aside_bytes = 0;
};

struct Trash {
    std::string folder;
    /// Oldest first.
    std::vector<PastChange> changes;

    std::uint64_t bytes() const;
    /// The change that `undo` reverts: the newest that is neither an undo nor undone. Null if there is none.
    const PastChange* last_change() const;
};

}  // namespace ckptscope
