#include "app/cli/records.h"

#include <fmt/format.h>

#include <cmath>

#include "app/cli/report.h"
#include "core/export/output_file.h"
#include "core/export/value_export.h"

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
