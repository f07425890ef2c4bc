#pragma once

#include "core/io/file.h"

namespace ckptscope::archive {

/// Wraps `file` so that bad disk sectors read as zeros. The archive's checksums then mark those records as
/// lost, and the rest can still be extracted. Any other failure still throws.
FilePtr with_bad_sectors_zeroed(FilePtr file);

}  // namespace ckptscope::archive
