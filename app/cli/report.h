#pragma once

#include "app/cli/console.h"
#include "core/model/results/comparison.h"

// Output helpers that the commands share.
namespace ckptscope::cli {

void print_heading(const Console& console, const Checkpoint& checkpoint);
/// A long list is cut short, unless `all` is set.
void print_findings(const Console& console, const Findings& findings, bool all = false);

/// The fields `format`, `name` and `path`.
void write_identity(JsonWriter& json, const Checkpoint& checkpoint);
/// Writes `parts`: the `file` and `role` of each part but the main weights. `write_more` gets its index.
void write_parts(JsonWriter& json, const Checkpoint& checkpoint,
                 const std::function<void(std::uint32_t)>& write_more);
/// The field `findings`.
void write_findings(JsonWriter& json, const Findings& findings);

/// Writes the counts as one JSON object.
void write_key_counts(JsonWriter& json, const KeyChanges& keys);

/// `null` for empty text.
inline std::optional<std::string_view> unless_empty(std::string_view text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace ckptscope::cli
