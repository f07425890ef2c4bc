#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "core/io/file.h"

namespace ckptscope {

/// Downloads what the next tasks of a `parallel_for` will read, so that none waits for a round trip.
/// Thread-safe.
class ReadAhead {
public:
    using Downloads = std::shared_ptr<const void>;

    ReadAhead(std::size_t tasks, std::function<std::vector<Extent>(std::size_t task)> extents_of, JobLink job)
        : tasks_(tasks), extents_of_(std::move(extents_of)), job_(std::move(job)) {}

    /// Call it as each task starts, and keep the result until the task ends.
    [[nodiscard]] Downloads start(std::size_t task);

private:
    Downloads order(std::size_t task);

    std::size_t tasks_;
    std::function<std::vector<Extent>(std::size_t)> extents_of_;
    JobLink job_;
    std::atomic<std::uint64_t> bytes_held_ = 0;
    std::mutex mutex_;
    std::size_t next_ = 0;
    std::map<std::size_t, Downloads> ordered_;
};

}  // namespace ckptscope
