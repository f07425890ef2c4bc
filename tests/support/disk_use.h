#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace ckptscope::test {

/// What this process asked of the system, as the kernel counts it.
struct DiskUse {
    std::uint64_t read = 0;
    std::uint64_t written = 0;

    /// Of files below the watched folder.
    std::uint64_t opens = 0;
    /// Of the folders there.
    std::uint64_t listings = 0;
    /// Of the watched folder itself.
    std::uint64_t listings_of_the_top = 0;
};

DiskUse disk_use_of(const std::string& folder, const std::function<void()>& action);

}  // namespace ckptscope::test
