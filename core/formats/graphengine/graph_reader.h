#pragma once

#include "core/codec/message_view.h"
#include "core/model/graph/graph.h"

namespace ckptscope::graphengine {

/// A scope for each graph of the model, and a node for each op, both in the file's order.
Graph read_graph(const MessageFile& file, JobContext& job);

}  // namespace ckptscope::graphengine
