#pragma once

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/path.h"
#include "core/io/file.h"

namespace ckptscope {

/// The read size for local disks: small enough to stay in the CPU core's cache.
inline constexpr std::uint64_t kLocalReadBytes = limits::kMiB / 4;

/// How much each worker of a scan reads at once. An object store gets large reads, which it fetches in
/// parallel: it cannot guess where a piece ends, and reading ahead past that is wasted.
inline std::uint64_t read_size_for(const File& file) {
    return is_remote(file.path())
               ? std::clamp(32 * limits::kMiB / worker_count(), limits::kMiB, 8 * limits::kMiB)
               : kLocalReadBytes;
}

}  // namespace ckptscope
