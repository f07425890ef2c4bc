#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope {

/// The boot id, a slash, and the inode of this process's PID namespace. Empty if they are not known.
std::string this_machine();

std::int64_t this_process();

/// Nullopt if the answer is uncertain. It can be certain only for a process on `this_machine`.
std::optional<bool> is_running(std::string_view machine, std::int64_t process);

}  // namespace ckptscope
