#pragma once

#include <optional>

#include "core/io/file.h"

// Describes a file that is not the expected checkpoint.
namespace ckptscope {

/// Recognises what a failed clone or download leaves in a file's place: a Git LFS pointer, a web page.
std::optional<Problem> detect_placeholder(const FilePtr& file);

/// `file` itself, or an unavailable file with the reason if `file` is only a placeholder.
FilePtr unless_placeholder(const FilePtr& file);

/// The best description of a file that no format recognised.
Problem describe_unrecognised(const FilePtr& file);

}  // namespace ckptscope
