#pragma once

#include "core/model/results/run_overview.h"

namespace ckptscope::ui {

class Session;

/// The finished searches of the open folders. Throws if a link to one of these runs' saves may not have been
/// found yet.
std::vector<FolderSearch> searches_around(const Session& session, const std::vector<std::string>& paths);

/// The saves of a run that links in those folders lead to, each with the reason to keep it.
std::map<std::string, std::string> linked_saves(const std::vector<FolderSearch>& searches, const Run& run);

}  // namespace ckptscope::ui
