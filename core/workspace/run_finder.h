#pragma once

#include <functional>

#include "core/model/results/run_overview.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Finds the runs and models in a folder, at any depth, and passes each to `take` as it is found: those
/// nearest to the folder first, and never two at once. Links are followed last, so that each run comes once,
/// by its own path if it has one in the folder.
FolderSearch find_runs(const Workspace& workspace, const std::string& folder,
                       const std::function<void(FoundRun)>& take, JobContext& job);

/// Whether `path` is best shown as a list of runs, rather than as one run or checkpoint. It looks only at the
/// nearest few hundred folders, and a folder that has more is a list.
bool is_a_folder_of_runs(const Workspace& workspace, const std::string& path, JobContext& job);

}  // namespace ckptscope
