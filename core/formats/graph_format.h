#pragma once

#include <optional>
#include <string>

#include "core/io/storage.h"
#include "core/model/graph/graph.h"
#include "core/model/graph/graph_rewrite.h"

namespace ckptscope {

/// One framework's way of storing graphs. It has no state, and any thread may use it.
class GraphFormat {
public:
    virtual ~GraphFormat() = default;

    /// By its name and its first bytes. A damaged graph is still recognised, so that `read` can explain.
    virtual bool recognises(const FilePtr& file) const = 0;
    virtual Graph read(const FilePtr& file, JobContext& job) const = 0;

    /// The graph that came with the checkpoint or the folder at `path`.
    virtual std::optional<std::string> graph_beside(const Storage& /*storage*/,
                                                    const std::string& /*path*/) const {
        return std::nullopt;
    }
    /// A path that opens the checkpoint which a graph came with, if that still exists.
    virtual std::optional<std::string> checkpoint_beside(const std::string& /*graph*/) const {
        return std::nullopt;
    }

    /// Without an encoding, the file's own stays. Throws if anything would be lost.
    virtual GraphRewrite apply_save_pass(const FilePtr& file, std::optional<Encoding> /*encoding*/,
                                         JobContext& /*job*/) const {
        throw Error(
            Error::Kind::Unsupported,
            {.file = file->path(), .cause = "the save pass is GraphEngine's, and this is not its graph"});
    }
};

}  // namespace ckptscope
