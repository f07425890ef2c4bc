#pragma once

#include <string>
#include <vector>

#include "core/base/job_context.h"
#include "core/model/graph/graph_rewrite.h"

// GraphEngine's SavePass. It needs only a graph's names and edges.
namespace ckptscope::graphengine {

struct PassNode {
    std::string name;
    std::string type;
    std::vector<std::string> inputs;
    bool is_marked = false;
    bool is_removed = false;
};

/// Its nodes have unique names, its edges name nodes, and it has no cycle.
struct PassGraph {
    std::string name;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::vector<PassNode> nodes;
};

/// The variables that feed a Save are marked and become outputs. Saves are removed. Nodes keep their indexes.
void run_save_pass(PassGraph& graph, JobContext& job);

/// The model after the save pass, in its own encoding. What the pass does not touch keeps its bytes.
/// The model must be one that GraphEngine would load.
std::string apply_save_pass(const MessageFile& file, std::vector<GraphEdit>& edits, JobContext& job);

}  // namespace ckptscope::graphengine
