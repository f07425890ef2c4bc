#pragma once

#include "core/formats/graph_format.h"

namespace ckptscope::tensorflow {

/// `.meta` files, bare graphs and SavedModels, as text or binary.
class GraphFiles final : public GraphFormat {
public:
    bool recognises(const FilePtr& file) const override;
    Graph read(const FilePtr& file, JobContext& job) const override;
    std::optional<std::string> graph_beside(const Storage& storage, const std::string& path) const override;
    std::optional<std::string> checkpoint_beside(const std::string& graph) const override;
};

/// Adds a GraphDef's scopes, variables and Save nodes, DeepRec's included.
void read_graph_def(const MessageView& graph_def, Graph& graph, JobContext& job);

// These find the variables that are unsaved by design, as metrics' counters are.

/// Uses a MetaGraph's collections.
void exempt_listed_locals(const MessageView& meta_graph, Graph& graph);

/// In a TensorFlow 2 model, all work is done in functions. Exporters leave handles that no function receives.
void exempt_unused_handles(Graph& graph);

/// A bare graph has no collections, so this guesses from how its variables are initialised and named.
void exempt_likely_locals(Graph& graph);

}  // namespace ckptscope::tensorflow
