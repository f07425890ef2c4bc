#pragma once

#include "core/archive/mounts.h"
#include "core/archive/packing.h"
#include "core/edit/archive/archive_contents.h"

namespace ckptscope {

/// Throws unless a new archive can have this absolute path.
void require_archive_name(const archive::Mounts& mounts, const std::string& out);

/// Writes the archive `out`, which appears only once it has been synced and completely read back.
Plan plan_archiving(const std::shared_ptr<const archive::Mounts>& mounts, const ArchiveContents& contents,
                    std::vector<archive::Item> items, const archive::TensorMap& tensors,
                    const std::string& out, const JobContext& job);

/// An empty plan for writing into a folder without a journal record. Throws if the folder is not writable.
Plan unrecorded_plan(const Storage& storage, std::string title, std::string folder);

}  // namespace ckptscope
