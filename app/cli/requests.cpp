#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/export/json_writer.h"

namespace ckptscope::cli {

Exit ask_trainer(const Invocation& call, TrainerCommand command) {
    command.run = call.path;
    const TrainerReply reply = call.backend->ask_trainer(command, *call.job);
    if (call.json) {
        JsonWriter json = begin_json(*call.console);
        json.field("name", reply.name);
        json.field("path", reply.path);
        json.field("trainer", reply.trainer);
        json.field("stops", command.and_stop);
        json.end_object();
    } else {
        call.console->line(command.restore_from
                               ? "The trainer (" + reply.trainer + ") has loaded " + reply.name + "."
                               : reply.name);
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
