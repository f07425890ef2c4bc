#pragma once

#include "app/cli/usage.h"

namespace ckptscope::cli {

/// Declares `--from` and the options that belong to one source.
void add_source_options(CLI::App& command);

/// Adds a restoration and its patterns for each `--from`. An option belongs to the `--from` before it, or to
/// the first.
void read_source_options(const CLI::App& command, Draft& draft, request::Patterns& patterns);

}  // namespace ckptscope::cli
