#pragma once

#include <map>
#include <set>
#include <string>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope::tensorflow {

/// The saves that have left anything in `folder`, by name, each with its files, size, time and state.
/// `listed` are the names that the state file gives: a file of such a name counts even if it is unreadable.
std::map<std::string, Save> scan_saves(const Storage& storage, const std::string& folder,
                                       const std::set<std::string>& listed, JobContext& job);

}  // namespace ckptscope::tensorflow
