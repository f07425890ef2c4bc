#pragma once

#include "core/codec/message_view.h"
#include "core/model/graph/graph.h"

namespace ckptscope::tensorflow {

/// Adds a GraphDef's scopes, variables and Save nodes, DeepRec's included.
void read_graph_def(const MessageView& graph_def, Graph& graph, JobContext& job);

}  // namespace ckptscope::tensorflow
