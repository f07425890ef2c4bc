#include "app/cli/commands.h"
#include "core/export/json_writer.h"
#include "core/workspace/live_trainer.h"

namespace ckptscope::cli {
namespace {

Exit report(const Invocation& call, const TrainerReply& served, bool stops, const std::string& line) {
    if (call.json) {
        JsonWriter json(call.console->out);
        json.begin_object();
        json.field("name", served.name);
        json.field("path", served.path);
        json.field("trainer", served.trainer);
        json.field("stops", stops);
        json.end_object();
    } else {
        call.console->line(line);
    }
    return Exit::Done;
}

}  // namespace

Exit request_save(const Invocation& call, const RequestOptions& options) {
    const TrainerReply served = LiveTrainer(*call.workspace, call.path, *call.job)
                                    .save(options.and_stop, LiveTrainer::Seconds(options.timeout), *call.job);
    return report(call, served, options.and_stop, served.name);
}

Exit request_restore(const Invocation& call, const RequestOptions& options) {
    const TrainerReply served =
        LiveTrainer(*call.workspace, call.path, *call.job)
            .restore(options.checkpoint, options.force, LiveTrainer::Seconds(options.timeout), *call.job);
    return report(call, served, false,
                  "The trainer (" + served.trainer + ") has loaded " + served.name + ".");
}

}  // namespace ckptscope::cli
