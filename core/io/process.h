#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ckptscope {

/// Nothing unless that is certain, which takes a process of this kernel and this namespace. `machine` is the
/// boot id, a slash, and the inode of the process's PID namespace.
std::optional<bool> is_running(std::string_view machine, std::int64_t process);

}  // namespace ckptscope
