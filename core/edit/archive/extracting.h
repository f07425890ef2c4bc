#pragma once

#include "core/archive/mounts.h"
#include "core/edit/archive/archive_contents.h"

namespace ckptscope {

/// Puts a cargo that lies in an archive into the folder `out`, which need not exist. A file that is there
/// already is passed over if it has the same bytes, and refused otherwise. What damage has taken is among the
/// plan's losses; what it has left of a file is written as `NAME.damaged`, with zeros in the gaps.
Plan plan_extraction(const std::shared_ptr<const archive::Mounts>& mounts, const ArchiveContents& contents,
                     const std::string& out, JobContext& job);

}  // namespace ckptscope
