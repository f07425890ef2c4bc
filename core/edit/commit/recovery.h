#pragma once

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// What a save's folder is called while it is deleted without a journal, so that no framework finds it.
inline constexpr std::string_view kDeletingName = "_ckptscope.deleting";

/// Finishes or rolls back the ledger's interrupted changes, and removes their staged files. The caller must
/// hold the ledger's lock. Returns one sentence for each change. Needs no free space.
std::vector<std::string> settle(const Ledger& ledger);

/// Calls `settle` on each of the folder's ledgers that no other program is using.
std::vector<std::string> recover(const Folder& folder);

/// Removes the staged files of changes that have ended.
void sweep(const Ledger& ledger);

}  // namespace ckptscope
