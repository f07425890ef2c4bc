#pragma once

#include <cstdint>
#include <string_view>

namespace ckptscope {

/// True only if that is certain, which takes a process of this kernel and this namespace. `machine` is the
/// boot id, a slash, and the inode of the process's PID namespace.
bool has_process_ended(std::string_view machine, std::int64_t process);

}  // namespace ckptscope
