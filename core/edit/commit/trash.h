#pragma once

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

/// One change of a run, and what is still kept of what it took away.
struct PastChange {
    std::uint64_t number = 0;
    std::string title;
    std::optional<Time> time;
    std::string framework;
    /// It takes back another.
    bool is_undo = false;
    bool is_undone = false;
    /// The saves that it has put in the trash, and that are still there.
    std::vector<std::string> trashed;
    std::uint64_t trash_bytes = 0;
    std::uint64_t aside_bytes = 0;
};

struct Trash {
    std::string folder;
    /// Oldest first.
    std::vector<PastChange> changes;

    static Trash of(const Ledger& ledger);

    std::uint64_t bytes() const;
    /// The one that undo takes back: the newest that is neither an undo nor undone. Null if there is none.
    const PastChange* last_change() const;
};

/// It needs no free byte, and never touches what is set aside or pinned.
Plan plan_emptying(const EditTarget& target);

}  // namespace ckptscope
