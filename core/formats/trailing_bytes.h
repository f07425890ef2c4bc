#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

inline constexpr std::string_view kTrailingBytesName = "trailing_bytes";

/// Bytes after the end of what a file's format describes, as an unnamed opaque variable. So they count in a
/// comparison, and a writer that cannot keep them refuses.
Variable trailing_bytes(const Extent& tail);

}  // namespace ckptscope
