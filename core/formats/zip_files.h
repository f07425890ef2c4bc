#pragma once

#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"

namespace ckptscope {

/// A zip of these members. Their sizes must be exact, and the zip's size is then exact too.
NewFile zip_of(std::vector<NewFile> members);

/// Copies the blob's bytes, verifying them on the way. If it throws, discard what was already written.
/// `variable` names a variable in the blob, for the error message.
NewFile copy_of_blob(std::string name, const Blob& blob, const std::string& variable = {});

}  // namespace ckptscope
