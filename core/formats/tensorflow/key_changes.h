#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope::tensorflow {

/// Maps each key of a checkpoint to its new key, or to nullopt if it is left out.
using KeyChanges = std::map<std::string, std::optional<std::string>, std::less<>>;

/// A `.meta` file whose Savers use the new keys, and no longer restore the ones that are left out. Nullopt if
/// it is not a binary graph, or if its Savers have an unusual structure.
std::optional<std::string> edit_meta_graph(std::string_view meta_graph, const KeyChanges& changes);

}  // namespace ckptscope::tensorflow
