#pragma once

#include <map>

#include "core/workspace/workspace.h"

namespace ckptscope {

/// The logs and other files that belong to the whole run and not to one save, by their paths.
std::map<std::string, Entry> run_files_of(const Workspace& workspace, const Run& run);

}  // namespace ckptscope
