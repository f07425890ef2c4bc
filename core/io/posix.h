#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>

#include "core/base/text.h"

// Helpers shared by reading and writing local files.
namespace ckptscope {

using Stat = struct stat;

inline Time modification_time(const Stat& status) {
    // File systems can store times that overflow a count of nanoseconds since 1970.
    constexpr std::int64_t kMostSeconds = 9'000'000'000;
    const std::chrono::seconds seconds(std::clamp<std::int64_t>(status.st_mtim.tv_sec, 0, kMostSeconds));
    return Time(seconds + std::chrono::nanoseconds(status.st_mtim.tv_nsec));
}

}  // namespace ckptscope
