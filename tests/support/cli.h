#pragma once

#include <nlohmann/json.hpp>

#include "app/cli/command_line.h"
#include "tests/support/hosts.h"

namespace ckptscope::test {

struct Answer {
    int status = 0;
    std::string out;
    std::string err;

    nlohmann::json parsed() const { return nlohmann::json::parse(out); }
};

/// Runs the command line in this process. `ask` stands for a user at a terminal.
inline Answer cli(std::vector<std::string> arguments, std::function<bool(std::string_view)> ask = {},
                  const BackendPtr& backend = usual_backend()) {
    Answer answer;
    const cli::Console console{.out = [&answer](std::string_view text) { answer.out += text; },
                               .err = [&answer](std::string_view text) { answer.err += text; },
                               .ask = std::move(ask)};
    JobContext job;
    answer.status = static_cast<int>(cli::run(std::move(arguments), *backend, console, job));
    return answer;
}

}  // namespace ckptscope::test
