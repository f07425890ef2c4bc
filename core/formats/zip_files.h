#pragma once

#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"

namespace ckptscope {

/// A zip of these members, whose sizes must be exact. Its own is exact too.
NewFile zip_of(std::vector<NewFile> members);

/// The bytes as they are read. They are checked as they pass, so whatever was handed over is void if it
/// throws. `variable` is one that lies in them, for the message.
NewFile copy_of_blob(std::string name, const Blob& blob, const std::string& variable = {});

}  // namespace ckptscope
