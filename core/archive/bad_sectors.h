#pragma once

#include "core/io/file.h"

namespace ckptscope::archive {

/// The same file, in which what a failing disk cannot read comes as zeros. An archive's checksums then count
/// those records as lost, and the rest can still be extracted. Any other failure throws as before.
FilePtr with_bad_sectors_zeroed(FilePtr file);

}  // namespace ckptscope::archive
