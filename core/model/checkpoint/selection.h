#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"

// Turning what a user typed into variables. Mistakes throw `Error::Kind::BadRequest`.
namespace ckptscope {

/// Names or globs. With none to match, everything matches.
struct NameFilter {
    std::vector<std::string> match;
    std::vector<std::string> exclude;
};

/// 'no variable VERB "WANTED"', with similar names as its hint.
Error no_such_variable(const Checkpoint& checkpoint, std::string_view wanted, std::string_view verb);

/// The variable with this stored name, or else the only one that is shown under this name.
std::size_t find_variable(const Checkpoint& checkpoint, std::string_view name);

/// The variables whose stored or friendly name fits any of `match` (all, if there is none) and none of
/// `exclude`. A `match` that fits nothing is a mistake.
std::vector<std::size_t> select_variables(const Checkpoint& checkpoint, const std::vector<std::string>& match,
                                          const std::vector<std::string>& exclude);

/// `select_variables` for a restore. Optimizer state and the like in other files follow their weights, so a
/// pattern picks them only if it names a file, as `optimizer.pt:*` does.
std::vector<std::size_t> select_targets(const Checkpoint& checkpoint, const std::vector<std::string>& match,
                                        const std::vector<std::string>& exclude);

}  // namespace ckptscope
