#pragma once

#include <CLI/App.hpp>

#include <span>
#include <string>

namespace ckptscope::cli {

/// Throws for usage errors that CLI11 explains badly or misses: an unknown command, and an option without its
/// value. CLI11 would use the next option as that value, even `--dry-run`.
void reject_usage_errors(const CLI::App& program, std::span<const std::string> arguments);

}  // namespace ckptscope::cli
