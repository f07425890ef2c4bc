#pragma once

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// What a save's folder is called while it is deleted without a journal, so that no framework finds it.
inline constexpr std::string_view kDeletingName = "_ckptscope.deleting";

/// Finishes or rolls back the changes of a ledger that were cut off, and clears away what they staged. The
/// caller holds its lock. Returns a sentence for each. It needs no free space.
std::vector<std::string> settle(const Ledger& ledger);

/// The same for all of a folder's ledgers that no other program is at work in.
std::vector<std::string> recover(const Folder& folder);

/// Clears away what changes that have ended had staged.
void sweep(const Ledger& ledger);

}  // namespace ckptscope
