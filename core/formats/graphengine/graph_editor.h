#pragma once

#include "core/model/graph/graph_rewrite.h"

namespace ckptscope::graphengine {

/// The model after the save pass, in its own encoding. What the pass does not touch keeps its bytes.
/// The model must be one that GraphEngine would load.
std::string apply_save_pass(const MessageFile& file, std::vector<GraphEdit>& edits, JobContext& job);

}  // namespace ckptscope::graphengine
