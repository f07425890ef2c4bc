#pragma once

#include <optional>
#include <string>

#include "core/io/storage.h"
#include "core/model/graph/graph.h"
#include "core/model/graph/graph_rewrite.h"

namespace ckptscope {

/// A framework's graph format. Stateless and thread-safe.
class GraphFormat {
public:
    virtual ~GraphFormat() = default;

    /// Checks the name and first bytes. Accepts a damaged graph too, so that `read` can report the damage.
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

    /// Keeps the file's own encoding unless one is given. Throws if anything would be lost.
    virtual GraphRewrite apply_save_pass(const FilePtr& file, std::optional<Encoding> /*encoding*/,
                                         JobContext& /*job*/) const {
        throw unsupported(file->path(),
                          "the save pass is GraphEngine's, and this is not a GraphEngine graph");
    }
};

}  // namespace ckptscope
