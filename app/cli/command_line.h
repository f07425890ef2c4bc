#pragma once

#include <string>
#include <vector>

#include "app/cli/commands.h"

namespace ckptscope::cli {

/// Parses the arguments that follow the program's name, and runs the command. Failures are printed here.
Exit run(std::vector<std::string> arguments, const Backend& backend, const Console& console, JobContext& job);

}  // namespace ckptscope::cli
