#include "tests/app/program.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

int descriptor_for(Output output, const std::string& file) {
    std::array<int, 2> ends{};
    if (output == Output::ClosedPipe && ::pipe2(ends.data(), O_CLOEXEC) == 0) {
        ::close(ends[0]);
        return ends[1];
    }
    return ::open(output == Output::FullDisk ? "/dev/full" : file.c_str(), O_WRONLY | O_CLOEXEC);
}

}  // namespace

Answer run_program(std::vector<std::string> arguments, Output output, bool is_stranger) {
    constexpr uid_t kNobody = 65534;
    const Scratch folder;
    const int out = descriptor_for(output, folder.write("out", ""));
    const int err = descriptor_for(Output::Kept, folder.write("err", ""));
    // Opened first, since a stranger may have no way to the build folder.
    const int program = ::open(cli_program().c_str(), O_RDONLY | O_CLOEXEC);
    arguments.insert(arguments.begin(), cli_program());
    std::vector<char*> words(arguments.size() + 1);
    std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });

    const pid_t child = ::fork();
    if (child == 0) {
        ::dup2(out, STDOUT_FILENO);
        ::dup2(err, STDERR_FILENO);
        std::signal(SIGPIPE, SIG_DFL);
        if (!is_stranger || ::geteuid() != 0 ||
            (::setgroups(0, nullptr) == 0 && ::setgid(kNobody) == 0 && ::setuid(kNobody) == 0)) {
            ::fexecve(program, words.data(), environ);
        }
        ::_exit(127);
    }
    for (const int descriptor : {out, err, program}) {
        ::close(descriptor);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
            .out = read_file(folder / "out"),
            .err = read_file(folder / "err")};
}

}  // namespace ckptscope::test
