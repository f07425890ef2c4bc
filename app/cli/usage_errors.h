#pragma once

#include <CLI/App.hpp>

#include <span>
#include <string>

namespace ckptscope::cli {

/// Throws for the slips that CLI11 would explain badly, or not notice: a command that does not exist, and an
/// option without its value, which would take the next option for it, though that be `--dry-run`.
void reject_slips(const CLI::App& program, std::span<const std::string> arguments);

}  // namespace ckptscope::cli
