#pragma once

#include "core/model/edit/plan.h"
#include "core/model/graph/cross_check.h"
#include "core/model/graph/graph_rewrite.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

class GraphFormat;

/// Turns a user's paths into graphs, and plans their rewriting. It writes nothing, and any thread may use it.
class Graphs {
public:
    explicit Graphs(Workspace workspace) : workspace_(std::move(workspace)) {}

    bool is_graph(const std::string& path) const;
    /// The graph that came with a checkpoint, which need not open.
    std::optional<std::string> beside(const std::string& checkpoint) const;
    std::optional<std::string> beside(const Checkpoint& checkpoint) const;

    // Below, `path` is a graph file, or a checkpoint or run that has a graph beside it.

    /// Reads a graph, and checks it against the checkpoint beside it.
    GraphReport inspect(const std::string& path, JobContext& job) const;
    GraphReport inspect(const std::string& path, const Checkpoint& checkpoint, JobContext& job) const;

    /// Applies the save pass to a graph. The extension of `out` selects the encoding, if it is a known one.
    GraphRewrite apply_save_pass(const std::string& path, const std::string& out, JobContext& job) const;
    /// Throws if there is something at `out` already.
    Plan plan_writing(const GraphRewrite& rewrite, const std::string& out, JobContext& job) const;

private:
    /// Null if the file is not a graph.
    const GraphFormat* format_of(const FilePtr& file) const;
    const GraphFormat& require_format(const FilePtr& file) const;
    /// Throws if there are several.
    std::optional<std::string> only_graph_in(const std::string& folder) const;
    std::string locate(const std::string& path, JobContext& job) const;

    Workspace workspace_;
};

}  // namespace ckptscope
