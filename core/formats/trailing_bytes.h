#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

inline constexpr std::string_view kTrailingBytesName = "trailing_bytes";

/// Wraps extra bytes after a file's expected end as an unnamed opaque variable. That way comparisons include
/// them, and a writer that cannot keep them refuses to write.
Variable trailing_bytes(const Extent& tail);

}  // namespace ckptscope
