#pragma once

#include <functional>
#include <variant>

#include "app/cli/commands.h"
#include "core/model/checkpoint/source_paths.h"

// Tables of figures for other programs, whose rows are written once and come out as JSON or as CSV.
namespace ckptscope::cli {

/// One cell. Nothing, and a number that is not finite, is `null` in JSON and empty in CSV.
using Datum = std::variant<std::monostate, bool, std::uint64_t, std::int64_t, double, std::string>;

struct Field {
    std::string name;
    Datum datum;
};
using Record = std::vector<Field>;

void write_fields(JsonWriter& json, const Record& record);

/// Writes to `--csv` if that was given. Returns whether that has taken standard output, in which case the
/// findings have gone to standard error. The file is no more readable than `sources`.
bool export_csv(const Invocation& call, std::size_t count,
                const std::function<Record(std::size_t)>& record_at, const Findings& findings,
                const std::vector<std::string>& sources);

/// For people: four significant digits, or nothing where there is no figure.
std::string figure_text(double figure);

}  // namespace ckptscope::cli
