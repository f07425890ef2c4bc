#include "app/cli/report.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/summary.h"

namespace ckptscope::cli {

void print_heading(const Console& console, const Checkpoint& checkpoint) {
    console.heading(checkpoint.name, fmt::to_string(fmt::join(summarise(checkpoint), " · ")));
}

void print_findings(const Console& console, const Findings& findings, bool all) {
    constexpr std::size_t kMostShown = 20;
    const std::size_t shown = all ? findings.size() : std::min(findings.size(), kMostShown);
    if (shown > 0) {
        console.line();
    }
    for (const Finding& finding : std::span(findings).first(shown)) {
        console.out(fmt::format("{} {}\n",
                                finding.is_error() ? console.toned("error:", Tone::Error)
                                                   : console.toned("warning:", Tone::Warning),
                                printable(finding.message())));
    }
    if (shown < findings.size()) {
        console.line(fmt::format("... and {} more; --json lists them all.", grouped(findings.size() - shown)),
                     Tone::Muted);
    }
}

void write_identity(JsonWriter& json, const Checkpoint& checkpoint) {
    json.field("format", checkpoint.format.id);
    json.field("name", checkpoint.name);
    json.field("path", checkpoint.path);
}

void write_parts(JsonWriter& json, const Checkpoint& checkpoint,
                 const std::function<void(std::uint32_t)>& write_more) {
    json.key("parts").begin_array();
    for (std::uint32_t part = 1; part < checkpoint.parts.size(); ++part) {
        json.begin_object();
        json.field("file", checkpoint.parts[part].file());
        json.field("role", name_of(checkpoint.parts[part].role));
        write_more(part);
        json.end_object();
    }
    json.end_array();
}

void write_key_counts(JsonWriter& json, const KeyChanges& keys) {
    json.begin_object();
    json.field("admitted", keys.admitted);
    json.field("evicted", keys.evicted);
    json.field("changed", keys.changed);
    json.field("unchanged", keys.unchanged);
    json.end_object();
}

void write_findings(JsonWriter& json, const Findings& findings) {
    json.objects("findings", findings, [&json](const Finding& finding) {
        json.field("severity", finding.is_error() ? "error" : "warning");
        json.field("message", finding.message());
        json.field("file", unless_empty(base_name(finding.file)));
        json.field("path", unless_empty(finding.file));
        json.field("variable", unless_empty(finding.variable));
    });
}

}  // namespace ckptscope::cli
