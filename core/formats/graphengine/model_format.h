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

}  // namespace ckptscope::graphengine
