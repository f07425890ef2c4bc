#pragma once

#include <optional>

#include "core/io/file.h"

// Saying what a file is, when it is not what was expected.
namespace ckptscope {

/// Recognises what a failed clone or download leaves in a file's place: a Git LFS pointer, a web page.
std::optional<Problem> detect_placeholder(const FilePtr& file);

/// `file`, or an unavailable file that gives the reason if it is only a stand-in.
FilePtr unless_stand_in(const FilePtr& file);

/// The best account of a file that no format recognised.
Problem describe_unrecognised(const FilePtr& file);

}  // namespace ckptscope
