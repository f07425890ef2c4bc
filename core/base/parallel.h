#pragma once

#include <cstddef>
#include <functional>

namespace ckptscope {

/// The cores that this process may use.
std::size_t worker_count();

/// Runs `task(index, worker)` for each index below `count`, started in ascending order. `worker` is below
/// `worker_count()` and belongs to one thread, so it can index scratch state. An exception stops further
/// tasks and is rethrown here.
void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& task);

}  // namespace ckptscope
