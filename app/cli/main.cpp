#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "app/cli/command_line.h"
#include "app/cli/watcher.h"
#include "core/base/text.h"

namespace {

bool wants_colour() {
    const char* const no_colour = std::getenv("NO_COLOR");
    return ::isatty(STDOUT_FILENO) == 1 && (no_colour == nullptr || *no_colour == '\0');
}

void abandon(std::shared_ptr<const void> object) {
    static auto& kept = *new std::vector<std::shared_ptr<const void>>();
    kept.push_back(std::move(object));
}

}  // namespace

int main(int argc, char** argv) {
    using ckptscope::cli::Exit;
    const bool has_colour = wants_colour();
    ckptscope::cli::Watcher watcher;
    int flush_error = 0;
    const auto flush = [&flush_error] {
        if (std::fflush(stdout) != 0) {
            flush_error = errno;
        }
    };
    // If both streams go to one log, an error must come after the plan that it is about.
    const auto after_output = [&flush,
                               err = watcher.sink_for(stderr, "standard error")](std::string_view text) {
        flush();
        err(text);
    };
    ckptscope::cli::Console console{
        .out = watcher.sink_for(stdout, "standard output"),
        .err = after_output,
        .has_colour = has_colour,
        .begin_work = [&watcher]() -> ckptscope::JobContext& { return watcher.begin_next_job(); },
        .print_above_bar = std::bind_front(&ckptscope::cli::Watcher::print_above_bar, &watcher),
        .abandon = abandon};
    if (::isatty(STDIN_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1) {
        console.ask = std::bind_front(&ckptscope::cli::Watcher::ask, &watcher);
    }
    Exit status = ckptscope::cli::run({argv + 1, argv + argc}, *ckptscope::Backend::with_hosts(), console,
                                      watcher.job());
    flush();
    if (flush_error != 0 && status != Exit::Failed) {
        console.err("ckptscope-cli: standard output: cannot be written: " +
                    ckptscope::lower_case(std::generic_category().message(flush_error)) + ".\n");
        status = Exit::Failed;
    }
    return static_cast<int>(status);
}
