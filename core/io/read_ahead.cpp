#include "core/io/read_ahead.h"

#include "core/base/limits.h"

namespace ckptscope {

ReadAhead::Downloads ReadAhead::start(std::size_t task) {
    constexpr std::uint64_t kMostHeldBytes = 96 * limits::kMiB;
    const std::scoped_lock lock(mutex_);
    for (; next_ < tasks_ && bytes_held_ < kMostHeldBytes; ++next_) {
        ordered_.emplace(next_, order(next_));
    }
    next_ = std::max(next_, task + 1);
    const auto own = ordered_.extract(task);
    return own ? own.mapped() : nullptr;
}

ReadAhead::Downloads ReadAhead::order(std::size_t task) {
    // The reader of a longer task fetches the rest itself.
    constexpr std::uint64_t kMostTaskBytes = 32 * limits::kMiB;
    std::vector<Downloads> parts;
    std::uint64_t bytes = 0;
    for (const Extent& extent : extents_of_(task)) {
        const std::uint64_t length = std::min(extent.present(), kMostTaskBytes - bytes);
        parts.push_back(extent.file->prefetch(extent.offset, length, job_));
        bytes += length;
    }
    bytes_held_ += bytes;
    return {new std::vector(std::move(parts)), [this, bytes](const std::vector<Downloads>* gone) {
                bytes_held_ -= bytes;
                delete gone;
            }};
}

}  // namespace ckptscope
