#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/run/run.h"

// Short ways to ask the core, for tests.
namespace ckptscope::test {

/// For calls whose progress no test looks at.
inline JobContext unwatched;

Checkpoint open(const std::string& path);
/// With its saves inspected.
Run list_run(const std::string& path);

const Variable& variable(const Checkpoint& checkpoint, std::string_view name);
std::vector<std::string> names(const Checkpoint& checkpoint);
/// Each save as "name state".
std::vector<std::string> states(const Run& run);
/// One line for each.
std::string messages(const Findings& findings);
/// What `verify` finds.
Findings verified(const Checkpoint& checkpoint);

std::string raw_bytes(const Variable& variable, std::string_view slice = {});
std::vector<double> numbers(const Variable& variable, std::string_view slice = {});

/// The message of the `Error` that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

}  // namespace ckptscope::test
