#pragma once

#include "core/archive/mounts.h"
#include "core/workspace/locator.h"

// What is different about a checkpoint or a run that lies in an archive.
namespace ckptscope {

/// `path`, unless that is an archive of one checkpoint in no run, which it then stands for.
std::string path_meant(const archive::Mounts& mounts, const Locator& locator, const std::string& path);

/// Adds what opening the archive around `path` has shown, if there is one.
void add_archive_findings(const archive::Mounts& mounts, const std::string& path, Findings& findings);

/// Lends an archived checkpoint the archive's checksums, if its format has none for `verify` to read it by.
void lend_checksums(const archive::Mounts& mounts, Checkpoint& checkpoint);

}  // namespace ckptscope
