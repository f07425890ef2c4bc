#pragma once

#include <map>
#include <optional>
#include <string>

namespace ckptscope::tensorflow {

/// For each key of a checkpoint, what it becomes: nothing for one that is left out.
using KeyChanges = std::map<std::string, std::optional<std::string>, std::less<>>;

}  // namespace ckptscope::tensorflow
