#pragma once

#include "core/formats/graph_format.h"

namespace ckptscope::graphengine {

/// Text dumps, `.air` files, and the graph inside an `.om` file.
class ModelFormat final : public GraphFormat {
public:
    bool recognises(const FilePtr& file) const override;
    Graph read(const FilePtr& file, JobContext& job) const override;
    GraphRewrite apply_save_pass(const FilePtr& file, std::optional<Encoding> encoding,
                                 JobContext& job) const override;
};

/// A scope for each graph of the model, and a node for each op, both in the file's order.
Graph read_graph(const MessageFile& file, JobContext& job);

}  // namespace ckptscope::graphengine
