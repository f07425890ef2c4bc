#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/io/descriptor.h"

namespace ckptscope {

/// Another program, found on the PATH and started without a shell.
class ChildProcess {
public:
    /// `environment` has `NAME=value` entries that it gets in place of, or beside, this program's.
    explicit ChildProcess(const std::vector<std::string>& command,
                          const std::vector<std::string>& environment = {});
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    /// Ends it, if it still runs.
    ~ChildProcess();

    /// Its standard input and output.
    int socket() const { return socket_->get(); }
    /// The last few thousand bytes of its standard error.
    std::string errors() const;
    /// Its exit status, as a shell gives it. Nullopt if it is still running after this time.
    std::optional<int> wait(std::chrono::milliseconds most);

private:
    void collect_errors(int pipe);
    bool take_errors(int pipe);

    std::unique_ptr<Descriptor> socket_;
    std::unique_ptr<Descriptor> error_socket_;
    pid_t process_ = 0;
    mutable std::mutex mutex_;
    std::optional<int> status_;
    std::string errors_;
    std::jthread collector_;
};

struct CommandResult {
    int status = 0;
    std::string output;
    std::string errors;
};

/// Runs a command with empty input, and waits for it.
CommandResult run_command(const std::vector<std::string>& command);

bool is_on_the_path(const std::string& program);

/// The folder of the running program.
std::string program_folder();

/// The last line that is not blank.
std::string last_line_of(std::string_view text);

}  // namespace ckptscope
