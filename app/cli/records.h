#pragma once

#include <functional>
#include <variant>

#include "app/cli/commands.h"
#include "core/model/checkpoint/source_paths.h"

// Table rows that are built once and written as either JSON or CSV.
namespace ckptscope::cli {

/// One cell. No value, NaN and Inf are `null` in JSON and empty in CSV.
using Datum = std::variant<std::monostate, bool, std::uint64_t, std::int64_t, double, std::string>;

struct Field {
    std::string name;
    Datum datum;
};
using Record = std::vector<Field>;

void write_fields(JsonWriter& json, const Record& record);

/// Writes the `--csv` output, if requested. Returns true if it went to standard output; the findings then go
/// to standard error. The file's read permissions are no wider than those of `sources`.
bool export_csv(const Invocation& call, std::size_t count,
                const std::function<Record(std::size_t)>& record_at, const Findings& findings,
                const std::vector<std::string>& sources);

/// Four significant digits, or an empty string for NaN.
std::string figure_text(double figure);

}  // namespace ckptscope::cli
