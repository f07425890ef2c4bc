#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/backend/protocol/version.h"
#include "core/backend/serving.h"
#include "core/base/host_path.h"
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
    bool is_copied = false;
    try {
        call.backend->connect(root, Installing::No, *call.job);
    } catch (const Aborted& failure) {
        if (!failure.problem().hint.offers(Remedy::Install)) {
            throw;
        }
        call.backend->connect(root, Installing::IfNeeded, *call.job);
        is_copied = true;
    }
    if (call.json) {
        JsonWriter json = begin_json(*call.console);
        json.field("host", root);
        json.field("copied", is_copied);
        json.end_object();
    } else {
        call.console->line(
            is_copied ? fmt::format("Installed in ~/.local/share/ckptscope/{} on {}.", protocol::version(),
                                    host_title_of(root))
                      : fmt::format("{} has this version already. Nothing was copied.", host_title_of(root)));
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
