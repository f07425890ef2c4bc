#pragma once

#include "core/archive/packing.h"
#include "core/edit/archive/archive_contents.h"

namespace ckptscope {

/// All the files, folders and links of `contents`, in packing order. Adds notes and warnings to `contents`
/// about what is left out and which links are replaced by their targets.
std::vector<archive::Item> items_of(const Storage& storage, ArchiveContents& contents, const JobContext& job);

}  // namespace ckptscope
