#pragma once

#include <string_view>

#include "core/formats/tensorflow/key_changes.h"

namespace ckptscope::tensorflow {

inline constexpr std::string_view kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";
inline constexpr std::string_view kAttributes = "/.ATTRIBUTES/";
inline constexpr std::string_view kSlotMark = "/.OPTIMIZER_SLOT/";

/// TF2 restores by walking this graph, and never by key. So a variable that is left out loses its attribute,
/// and a renamed variable moves to the path that its new key encodes. Nodes keep their numbers. Errors name
/// `checkpoint_path`.
std::string edit_object_graph(std::string_view graph, const KeyChanges& changes,
                              const std::string& checkpoint_path);

}  // namespace ckptscope::tensorflow
