#pragma once

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// Writes all that a plan needs into the ledger, where no framework takes it for a save, syncs it, reads it
/// back and checks it. Nothing else is touched. Returns the change that is then ready to be published.
JournalRecord stage(const Ledger& ledger, const Plan& plan, JobContext& job);

}  // namespace ckptscope
