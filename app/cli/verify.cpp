#include "core/analysis/verify.h"

#include "app/cli/commands.h"
#include "app/cli/report.h"

namespace ckptscope::cli {

Exit verify(const Invocation& call) {
    const Console& console = *call.console;
    const Checkpoint checkpoint = call.open();
    const Verification result = ckptscope::verify(checkpoint, *call.progress);
    if (call.json) {
        JsonWriter json(console.out);
        json.begin_object();
        write_identity(json, checkpoint);
        json.field("ok", result.ok());
        json.field("checked", checkpoint.format.has_checksums ? "checksums" : "structure");
        write_findings(json, result.findings);
        json.end_object();
    } else {
        print_heading(console, checkpoint);
        console.line(verdict(checkpoint, result), result.ok() ? Tone::Plain : Tone::Error);
        print_findings(console, result.findings, true);
    }
    return result.ok() ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
