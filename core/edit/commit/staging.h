#pragma once

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// Writes a plan's new files into the ledger, where no framework mistakes them for a save, then syncs them,
/// reads them back and checks them. Touches nothing else. Returns the record for `RenameTransaction`.
JournalRecord stage(const Ledger& ledger, const Plan& plan, JobContext& job);

}  // namespace ckptscope
