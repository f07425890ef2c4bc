#pragma once

#include <string>
#include <vector>

#include "tests/support/cli.h"

namespace ckptscope::test {

enum class Output : std::uint8_t { Kept, ClosedPipe, FullDisk };

/// Runs the built command line as a process, which root runs as nobody if `is_stranger`. A signal's number
/// comes as a negative status.
Answer run_program(std::vector<std::string> arguments, Output output = Output::Kept,
                   bool is_stranger = false);

}  // namespace ckptscope::test
