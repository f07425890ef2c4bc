#pragma once

#include <string_view>

#include "core/formats/tensorflow/key_changes.h"

namespace ckptscope::tensorflow {

/// A `.meta` file whose Savers use the new keys, and no longer restore the ones that are left out. Nothing if
/// it is not a binary graph, or if its Savers have an unusual structure.
std::optional<std::string> edit_meta_graph(std::string_view meta_graph, const KeyChanges& changes);

}  // namespace ckptscope::tensorflow
