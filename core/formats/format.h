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

    /// Finds the checkpoint of this format that a file, folder or prefix belongs to: `model.ckpt-8000.index`
    /// gives `model.ckpt-8000`. A damaged checkpoint is found too, so that `open` can report the damage.
    virtual std::optional<std::string> locate(const Storage& storage, const std::string& path) const = 0;

    /// Reads the index of the checkpoint that `locate` found. Throws only if it cannot list any variables.
    /// Other damage is reported in `Checkpoint::findings`.
    virtual Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const = 0;

    /// Replaces the blocks and the scales in the result of `open` with weights that read as their real
    /// values.
    virtual Checkpoint decoded(const Storage& /*storage*/, Checkpoint stored, JobContext& /*job*/) const {
        return stored;
    }

    /// Adds to the result of `decoded` the other files that a trainer resumes from, such as `optimizer.pt`.
    virtual Checkpoint with_parts(const Storage& /*storage*/, Checkpoint main, JobContext& /*job*/) const {
        return main;
    }

    /// Null for a read-only format.
    virtual const WritableFormat* writer() const { return nullptr; }
};

}  // namespace ckptscope
