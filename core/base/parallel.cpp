#include "core/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <limits>
#include <memory>
#include <system_error>
#include <thread>
#include <vector>

#include "core/base/text.h"

namespace ckptscope {

namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
std::atomic<std::size_t> default_threads = kUnlimited;
std::atomic<std::size_t> running_helpers = 0;

/// Counts a helper thread. On a shared machine, jobs that run side by side have one allowance of them.
class HelperPermit {
public:
    HelperPermit() : is_granted_(++running_helpers < worker_count() || default_threads == kUnlimited) {}
    HelperPermit(const HelperPermit&) = delete;
    HelperPermit& operator=(const HelperPermit&) = delete;
    ~HelperPermit() { --running_helpers; }

    bool is_granted() const { return is_granted_; }

private:
    bool is_granted_;
};

}  // namespace

std::size_t worker_count() {
    // Cluster schedulers grant a few cores of a large machine through the affinity mask.
    static const std::size_t count = [] {
        cpu_set_t allowed{};
        const bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
        const std::size_t cores =
            known ? static_cast<unsigned>(CPU_COUNT(&allowed)) : std::thread::hardware_concurrency();
        const char* const chosen = std::getenv("CKPTSCOPE_THREADS");
        return std::max<std::size_t>(
            1,
            std::min(cores,
                     parse_number<std::size_t>(chosen != nullptr ? chosen : "").value_or(default_threads)));
    }();
    return count;
}

void share_machine(std::size_t most_threads) {
    default_threads = most_threads;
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
            auto permit = std::make_unique<HelperPermit>();
            if (!permit->is_granted()) {
                break;
            }
            try {
                helpers.emplace_back([&work, worker, permit = std::move(permit)] { work(worker); });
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
