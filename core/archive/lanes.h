#pragma once

#include <condition_variable>
#include <mutex>

#include "core/base/parallel.h"

// Parallel loops. Each thread keeps a few MiB of buffers of its own, called its lane.
namespace ckptscope::archive {

/// Limits memory use on machines with many cores, where the disk is the bottleneck long before this.
inline constexpr std::size_t kMostLanes = 16;

/// Runs `task(lane, index)` for each index below `count`, started in ascending order. Each thread gets its
/// lane from `make_lane()`.
void in_lanes(std::size_t count, const auto& make_lane, const auto& task) {
    std::atomic<std::size_t> next = 0;
    parallel_for(std::min({count, worker_count(), kMostLanes}),
                 [&](std::size_t /*index*/, std::size_t /*worker*/) {
                     try {
                         auto lane = make_lane();
                         for (std::size_t index = next++; index < count; index = next++) {
                             task(lane, index);
                         }
                     } catch (...) {
                         next = count;
                         throw;
                     }
                 });
}

/// Like `in_lanes`, but passes each result of `make` to `take(index, result)`, one at a time and in order.
void in_order(std::size_t count, const auto& make_lane, const auto& make, const auto& take) {
    std::mutex mutex;
    std::condition_variable turned;
    std::size_t turn = 0;
    bool has_failed = false;
    in_lanes(count, make_lane, [&](auto& lane, std::size_t index) {
        try {
            const auto result = make(lane, index);
            std::unique_lock lock(mutex);
            turned.wait(lock, [&] { return turn == index || has_failed; });
            if (!has_failed) {
                take(index, result);
                ++turn;
            }
        } catch (...) {
            const std::scoped_lock lock(mutex);
            has_failed = true;
            turned.notify_all();
            throw;
        }
        turned.notify_all();
    });
}

}  // namespace ckptscope::archive
