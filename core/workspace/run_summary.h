#pragma once

#include "core/model/results/run_overview.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Reads the run's indexes, its log and its ledger, and no values.
RunSummary summarise(const Workspace& workspace, const FoundRun& found, JobContext& job);

}  // namespace ckptscope
