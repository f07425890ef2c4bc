#pragma once

#include "core/archive/mounts.h"
#include "core/workspace/locator.h"

// What is different about a checkpoint or a run that lies in an archive.
namespace ckptscope {

/// Returns `path`, or the checkpoint inside it if `path` is an archive of a single checkpoint and no run.
std::string path_meant(const archive::Mounts& mounts, const Locator& locator, const std::string& path);

/// If `path` is in an archive, adds the findings from opening that archive.
void add_archive_findings(const archive::Mounts& mounts, const std::string& path, Findings& findings);

/// Gives an archived checkpoint the archive's checksums for `verify`, if its format has none.
void lend_checksums(const archive::Mounts& mounts, Checkpoint& checkpoint);

}  // namespace ckptscope
