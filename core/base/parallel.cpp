#include "core/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace ckptscope {

std::size_t worker_count() {
    // Cluster schedulers grant a few cores of a large machine through the affinity mask.
    static const std::size_t count = [] {
        cpu_set_t allowed{};
        const bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
        return std::max<std::size_t>(
            1, known ? static_cast<unsigned>(CPU_COUNT(&allowed)) : std::thread::hardware_concurrency());
    }();
    return count;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& task) {
    std::atomic<std::size_t> next = 0;
    std::vector<std::exception_ptr> failures(worker_count());
    const auto work = [&](std::size_t worker) {
        try {
            for (std::size_t index = next++; index < count; index = next++) {
                task(index, worker);
            }
        } catch (...) {
            failures[worker] = std::current_exception();
            next = count;
        }
    };
    {
        std::vector<std::jthread> helpers;
        for (std::size_t worker = 1; worker < std::min(count, worker_count()); ++worker) {
            try {
                helpers.emplace_back(work, worker);
            } catch (const std::system_error&) {
                break;  // Clusters cap threads and memory, and fewer workers only take longer.
            }
        }
        work(0);
    }
    for (const std::exception_ptr& failure : failures) {
        if (failure) {
            std::rethrow_exception(failure);
        }
    }
}

}  // namespace ckptscope
