#pragma once

#include <string>
#include <vector>

#include "core/base/job_context.h"

// GraphEngine's SavePass, on one graph's names and edges alone.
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

}  // namespace ckptscope::graphengine
