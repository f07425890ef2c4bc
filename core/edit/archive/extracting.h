#pragma once

#include "core/archive/mounts.h"
#include "core/edit/archive/archive_contents.h"

namespace ckptscope {

/// Extracts `contents` into the folder `out`, which need not exist. An existing file is skipped if it has the
/// same bytes, and is an error otherwise. Damaged files are listed in the plan's `losses`. What remains of
/// such a file is written as `NAME.damaged`, with zeros in the gaps.
Plan plan_extraction(const std::shared_ptr<const archive::Mounts>& mounts, const ArchiveContents& contents,
                     const std::string& out, JobContext& job);

}  // namespace ckptscope
