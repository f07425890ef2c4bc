#pragma once

#include <optional>
#include <string>

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

class WritableFormat;

/// A checkpoint format. Stateless and thread-safe.
class Format {
public:
    virtual ~Format() = default;

    virtual FormatInfo info() const = 0;

    /// The path of the checkpoint that `path` names or is a part of, if that is of this format. `path` may
    /// be a file, a folder or a prefix. A damaged checkpoint is still located, so that `open` can explain.
    virtual std::optional<std::string> locate(const Storage& storage, const std::string& path) const = 0;

    /// Reads the index of what `locate` found. Throws only if nothing can be listed; other damage becomes
    /// findings.
    virtual Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const = 0;

    /// Adds to the result of `open` the other files that a trainer resumes from, such as `optimizer.pt`.
    virtual Checkpoint with_parts(const Storage& /*storage*/, Checkpoint main, JobContext& /*job*/) const {
        return main;
    }

    /// Null for a read-only format.
    virtual const WritableFormat* writer() const { return nullptr; }
};

}  // namespace ckptscope
