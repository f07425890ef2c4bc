#include "core/io/child_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/io/local_file.h"

namespace ckptscope {
namespace {

/// Returns the child's end. Unlike a pipe, a socket can be written to without a SIGPIPE.
Descriptor open_socket_pair(std::unique_ptr<Descriptor>& own, const std::string& program) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw system_error(program, errno);
    }
    own = std::make_unique<Descriptor>(ends[0]);
    return Descriptor(ends[1]);
}

std::vector<std::string> environment_with(std::vector<std::string> entries) {
    const std::vector<std::string> given = entries;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (std::ranges::none_of(given, [name = text.substr(0, text.find('=') + 1)](const std::string& each) {
                return each.starts_with(name);
            })) {
            entries.emplace_back(text);
        }
    }
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    std::ranges::transform(words, std::back_inserter(pointers),
                           [](std::string& word) { return word.data(); });
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command,
                           const std::vector<std::string>& environment) {
    const Descriptor streams = open_socket_pair(socket_, command.at(0));
    const Descriptor errors = open_socket_pair(error_socket_, command[0]);
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, streams.get(), STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, streams.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
    posix_spawnattr_t attributes{};
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);  // To the empty set.
    std::vector<std::string> words = command;
    std::vector<std::string> entries = environment_with(environment);
    const int failure = ::posix_spawnp(&process_, command[0].c_str(), &actions, &attributes,
                                       pointers_to(words).data(), pointers_to(entries).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        throw system_error(command[0], failure);
    }
    collector_ = std::jthread([this] { collect_errors(error_socket_->get()); });
}

ChildProcess::~ChildProcess() {
    ::shutdown(socket(), SHUT_RDWR);
    for (const int signal : {SIGTERM, SIGKILL}) {
        if (!wait({})) {
            ::kill(process_, signal);
            wait(std::chrono::seconds(5));
        }
    }
    // A child of its own may keep the other end open.
    ::shutdown(error_socket_->get(), SHUT_RDWR);
}

void ChildProcess::collect_errors(int pipe) {
    for (pollfd watched{.fd = pipe, .events = POLLIN}; take_errors(pipe);) {
        ::poll(&watched, 1, -1);
    }
}

/// Takes what has arrived. Returns false at the end of the stream.
bool ChildProcess::take_errors(int pipe) {
    constexpr std::size_t kKept = 4096;
    std::array<char, kKept> buffer{};
    const std::scoped_lock lock(mutex_);
    const ssize_t count = ::recv(pipe, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count > 0) {
        errors_.append(buffer.data(), static_cast<std::size_t>(count));
        errors_.erase(0, errors_.size() - std::min(errors_.size(), kKept));
    }
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

std::string ChildProcess::errors() const {
    const std::scoped_lock lock(mutex_);
    return errors_;
}

std::optional<int> ChildProcess::wait(std::chrono::milliseconds most) {
    constexpr int kBySignal = 128;
    for (const auto end = std::chrono::steady_clock::now() + most;;
         std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        std::unique_lock lock(mutex_);
        if (int status = 0; !status_ && ::waitpid(process_, &status, WNOHANG) != 0) {
            status_ = WIFSIGNALED(status) ? kBySignal + WTERMSIG(status) : WEXITSTATUS(status);
        }
        if (const std::optional<int> status = status_; status || std::chrono::steady_clock::now() >= end) {
            lock.unlock();
            take_errors(error_socket_->get());  // Its last words.
            return status;
        }
    }
}

CommandResult run_command(const std::vector<std::string>& command) {
    ChildProcess child(command);
    ::shutdown(child.socket(), SHUT_WR);
    CommandResult result;
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = ::read(child.socket(), buffer.data(), buffer.size())) != 0;) {
        if (count < 0 && errno != EINTR) {
            break;
        }
        result.output.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    result.status = child.wait(std::chrono::minutes(1)).value_or(-1);
    result.errors = child.errors();
    return result;
}

bool is_on_the_path(const std::string& program) {
    const char* const folders = std::getenv("PATH");
    return std::ranges::any_of(split(folders != nullptr ? folders : "", ':'),
                               [&program](std::string_view folder) {
                                   return ::access(join_path(folder, program).c_str(), X_OK) == 0;
                               });
}

std::string program_folder() {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::string last_line_of(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
    return std::string(text.substr(text.find_last_of("\r\n") + 1));
}

}  // namespace ckptscope
