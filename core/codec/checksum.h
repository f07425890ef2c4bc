#pragma once

#include <vector>

#include "core/base/progress.h"
#include "core/io/open_files.h"

namespace ckptscope {

/// A stored CRC32C over an extent: a piece, a table block that several pieces share, or a file.
struct Checksum {
    Extent extent;
    std::uint32_t expected = 0;

    /// What to report when the bytes give another CRC.
    Error mismatch() const;
};

/// Sums extents through one reused buffer. It belongs to one thread.
class ExtentSummer {
public:
    /// The CRC32C of `extent`, continued from `so_far`.
    std::uint32_t sum(const Extent& extent, OpenFiles& files, const Progress& progress,
                      std::uint32_t so_far = 0);

private:
    std::vector<std::byte> buffer_;
};

}  // namespace ckptscope
