#include "app/cli/report.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/export/output_file.h"
#include "core/export/value_export.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/summary.h"

namespace ckptscope::cli {
namespace {

struct CsvCell {
    std::string operator()(std::monostate /*nothing*/) const { return {}; }
    std::string operator()(const std::string& text) const { return text.empty() ? text : csv_text(text); }
    std::string operator()(double number) const {
        return std::isfinite(number) ? fmt::to_string(number) : "";
    }
    std::string operator()(std::integral auto number) const { return fmt::format("{}", number); }
};

void write_line(const Sink& sink, const Record& record,
                const std::function<std::string(const Field&)>& cell) {
    std::string line;
    for (const Field& field : record) {
        line.append(cell(field)).append(",");
    }
    line.back() = '\n';
    sink(line);
}

}  // namespace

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

void print_diagnosis(const Console& console, const Diagnosis& diagnosis) {
    if (diagnosis.main_fault() == nullptr) {
        console.line(diagnosis.headline());
    }
    for (const Fault& fault : diagnosis.faults) {
        console.line(
            fmt::format("{}{} {}", fault.is_past() ? "Resolved: " : "", fault.message, detail_of(fault)),
            fault.is_past() ? Tone::Muted : Tone::Warning);
    }
}

JsonWriter begin_json(const Console& console) {
    JsonWriter json(console.out);
    json.begin_object();
    return json;
}

JsonWriter begin_json(const Console& console, const Checkpoint& checkpoint) {
    JsonWriter json = begin_json(console);
    write_identity(json, checkpoint);
    return json;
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

void end_json(JsonWriter& json, const Findings& findings) {
    json.objects("findings", findings, [&json](const Finding& finding) {
        json.field("severity", finding.is_error() ? "error" : "warning");
        json.field("message", finding.message());
        json.field("file", unless_empty(base_name(finding.file)));
        json.field("path", unless_empty(finding.file));
        json.field("variable", unless_empty(finding.variable));
    });
    json.end_object();
}

void write_fields(JsonWriter& json, const Record& record) {
    for (const Field& field : record) {
        json.key(field.name);
        std::visit(
            [&json]<typename T>(const T& value) {
                if constexpr (std::is_same_v<T, std::monostate>) {
                    json.null();
                } else {
                    json.value(value);
                }
            },
            field.datum);
    }
}

bool export_csv(const Invocation& call, std::size_t count,
                const std::function<Record(std::size_t)>& record_at, const Findings& findings,
                const std::vector<std::string>& sources) {
    const auto produce = [&](const Sink& sink) {
        for (std::size_t index = 0; index < count; ++index) {
            const Record record = record_at(index);
            if (index == 0) {
                write_line(sink, record, [](const Field& field) { return csv_text(field.name); });
            }
            write_line(sink, record, [](const Field& field) { return std::visit(CsvCell(), field.datum); });
        }
    };
    if (call.csv == "-") {
        produce(call.console->out);
        print_findings({.out = call.console->err}, findings, true);
    } else if (!call.csv.empty()) {
        write_export(call.csv, ".csv", produce, sources);
    }
    return call.csv == "-";
}

std::string figure_text(double figure) {
    return std::isnan(figure) ? "" : fmt::format("{:.4g}", figure);
}

}  // namespace ckptscope::cli
