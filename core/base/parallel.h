#pragma once

#include <cstddef>
#include <functional>

namespace ckptscope {

/// The number of CPU cores that this process may use, or `$CKPTSCOPE_THREADS` if that is less.
std::size_t worker_count();

/// Makes all jobs together use about this many cores, unless `$CKPTSCOPE_THREADS` says otherwise. Call it
/// before any work starts.
void share_machine(std::size_t most_threads);

/// Runs `task(index, worker)` for each index below `count`, started in ascending order. `worker` is the
/// thread's number, below `worker_count()`, so it can index per-thread buffers. An exception stops further
/// tasks and is rethrown here.
void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& task);

}  // namespace ckptscope
