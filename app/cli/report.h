#pragma once

#include <functional>
#include <variant>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "core/model/checkpoint/source_paths.h"
#include "core/model/results/comparison.h"

// Output helpers that the commands share.
namespace ckptscope::cli {

void print_heading(const Console& console, const Checkpoint& checkpoint);
/// A long list is cut short, unless `all` is set.
void print_findings(const Console& console, const Findings& findings, bool all = false);

/// Prints each fault with its evidence, or that there is none.
void print_diagnosis(const Console& console, const Diagnosis& diagnosis);

/// Starts the JSON object that a command prints.
JsonWriter begin_json(const Console& console);
/// Starts that object with the checkpoint's format, name and path as the first fields.
JsonWriter begin_json(const Console& console, const Checkpoint& checkpoint);
/// The fields `format`, `name` and `path`.
void write_identity(JsonWriter& json, const Checkpoint& checkpoint);
/// Writes `parts`: the `file` and `role` of each part but the main weights. `write_more` gets its index.
void write_parts(JsonWriter& json, const Checkpoint& checkpoint,
                 const std::function<void(std::uint32_t)>& write_more);
/// Ends a command's object with the field `findings`.
void end_json(JsonWriter& json, const Findings& findings);

/// Writes the counts as one JSON object.
void write_key_counts(JsonWriter& json, const KeyChanges& keys);

/// `null` for empty text.
inline std::optional<std::string_view> unless_empty(std::string_view text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

/// One cell of a row that is written as either JSON or CSV.
/// No value, NaN and Inf are `null` in JSON and empty in CSV.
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
