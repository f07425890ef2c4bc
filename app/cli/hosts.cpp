#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/backend/protocol/version.h"
#include "core/backend/serving.h"
#include "core/base/parallel.h"
#include "core/base/path.h"

namespace ckptscope::cli {

Exit serve(const Invocation& call, const ServeOptions& options) {
    if (options.prints_protocol) {
        call.console->line(protocol::version());
        return Exit::Done;
    }
    if (options.slurm_task) {
        // Without cgroups, a task sees all the cores of its node.
        const char* const cores = std::getenv("SLURM_CPUS_ON_NODE");
        share_machine(parse_number<std::size_t>(cores != nullptr ? cores : "").value_or(1));
        run_slurm_task(options.slurm_folder, *options.slurm_task, *call.job);
        return Exit::Done;
    }
    if (::isatty(STDIN_FILENO) == 1) {
        throw bad_request("serve talks to another ckptscope, and not to a terminal",
                          "Give that one a path such as HOST:PATH.");
    }
    // Login nodes are shared.
    constexpr std::size_t kThreads = 4;
    share_machine(kThreads);
    std::signal(SIGPIPE, SIG_IGN);
    ckptscope::serve(STDIN_FILENO, STDOUT_FILENO, call.job->stop_token());
    return Exit::Done;
}

Exit install(const Invocation& call) {
    const std::string& host = call.path;
    const std::string root =
        call.backend
            ->location_of(is_on_a_host(host)
                              ? host
                              : std::string(kHostScheme) + host.substr(0, host.find_last_not_of(':') + 1))
            .host;
    if (root.empty()) {
        throw bad_request("that is not a host", "Write it as [USER@]HOST, or as ssh://[USER@]HOST:PORT.");
    }
    call.backend->connect(root, Installing::IfNeeded, *call.job);
    if (call.json) {
        JsonWriter json = begin_json(*call.console);
        json.field("host", root);
        json.end_object();
    } else {
        call.console->line(
            fmt::format("{} has this version of ckptscope-cli.", root.substr(kHostScheme.size())));
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
