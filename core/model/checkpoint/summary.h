#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// The key facts, as both programs show them: "TensorFlow V2", "440.7 M parameters", "35 variables", ...
std::vector<std::string> summarise(const Checkpoint& checkpoint);

/// The variables that an error among `findings` names, by index.
std::set<std::size_t> damaged_variables(const Checkpoint& checkpoint, const Findings& findings);

/// Why the values cannot all be checked: parts that could not be read, and variables that cannot be decoded.
Findings unread_in(const Checkpoint& checkpoint);

/// Example: "2 variables are hit, and 33 are not."
std::string extent_of_damage(const Checkpoint& checkpoint, const Findings& findings);

}  // namespace ckptscope
