#pragma once

#include "core/formats/graph_format.h"

namespace ckptscope::graphengine {

/// Text dumps, `.air` files, and the graph inside an `.om` file.
class ModelFormat final : public GraphFormat {
public:
    bool recognises(const FilePtr& file) const override;
    Graph read(const FilePtr& file, Progress& progress) const override;
    GraphRewrite apply_save_pass(const FilePtr& file, std::optional<Encoding> encoding,
                                 Progress& progress) const override;
};

}  // namespace ckptscope::graphengine
