#pragma once

#include "core/archive/packing.h"
#include "core/edit/archive/archive_contents.h"

namespace ckptscope {

/// All the files, folders and links of a cargo, in the order in which they are packed. What is left out, or
/// packed in a link's place, is added to the cargo's remarks.
std::vector<archive::Item> items_of(const Storage& storage, ArchiveContents& contents, const JobContext& job);

}  // namespace ckptscope
