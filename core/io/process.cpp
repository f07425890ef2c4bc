#include "core/io/process.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <utility>

#include "core/io/posix.h"

namespace ckptscope {
namespace {

/// Whether the process has exited, but its parent has not reaped it yet.
bool is_zombie(pid_t process) {
    std::string line;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
    const std::size_t after_name = line.rfind(')');
    return after_name != std::string::npos && line.substr(after_name).starts_with(") Z");
}

}  // namespace

std::string this_machine() {
    std::string boot;
    Stat names{};
    const bool is_known = (std::ifstream("/proc/sys/kernel/random/boot_id") >> boot) &&
                          ::stat("/proc/self/ns/pid", &names) == 0;
    return is_known ? fmt::format("{}/{}", boot, names.st_ino) : "";
}

std::int64_t this_process() {
    return ::getpid();
}

std::optional<bool> is_running(std::string_view machine, std::int64_t process) {
    if (machine.empty() || machine != this_machine() || process <= 0 || !std::in_range<pid_t>(process)) {
        return std::nullopt;
    }
    const auto number = static_cast<pid_t>(process);
    return (::getpgid(number) >= 0 || errno != ESRCH) && !is_zombie(number);
}

}  // namespace ckptscope
