#include "app/cli/commands.h"
#include "app/cli/report.h"

namespace ckptscope::cli {

Exit verify(const Invocation& call) {
    const Console& console = *call.console;
    const auto [opened, result] = call.backend->verify_path(call.path, *call.job);
    const Checkpoint& checkpoint = *opened;
    if (call.json) {
        JsonWriter json = begin_json(console, checkpoint);
        json.field("ok", result.ok());
        const char* undamaged = result.ok() ? "sound" : "unknown";
        json.field("verdict", result.is_damaged() ? "damaged" : undamaged);
        json.field("checked", checkpoint.format.has_checksums ? "checksums" : "structure");
        write_parts(json, checkpoint, [](std::uint32_t /*part*/) {});
        end_json(json, result.findings);
    } else {
        print_heading(console, checkpoint);
        console.line(verdict(checkpoint, result), result.ok() ? Tone::Plain : Tone::Error);
        print_findings(console, result.findings, true);
    }
    if (!result.ok() && !result.is_damaged()) {
        throw Error(Error::Kind::Unsupported, *std::ranges::find_if(result.findings, &Finding::is_unread));
    }
    return result.ok() ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
