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

}  // namespace ckptscope::tensorflow
