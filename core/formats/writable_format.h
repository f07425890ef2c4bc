#pragma once

#include <map>

#include "core/formats/format.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// The files of one checkpoint, before they are written. Names are relative to the destination folder.
struct OutputFiles : Remarks {
    /// The path to open the new checkpoint with.
    std::string path;
    /// In the order in which they are produced and published.
    std::vector<NewFile> files;
    /// The file that makes the save count as complete.
    std::string commit_marker;
    /// See `Plan::context`.
    std::vector<NewFile> context;
    /// The variables that the format has to store as another dtype, by name.
    std::map<std::string, DType> converted;
    /// Reasons why the result may be a wrong model. If there are any, writing has to be forced.
    std::vector<Problem> hazards;
    /// The base's nesting or plain values are lost, so that no trainer could resume from it as before.
    bool is_flattened = false;
};

/// A format that can also be written.
class WritableFormat : public Format {
public:
    const WritableFormat* writer() const final { return this; }

    /// Whether a checkpoint's path is a folder that holds all its files.
    virtual bool writes_a_folder() const { return false; }
    /// Whether the checkpoint that is written from `base` to `path` has copies of the base's other parts.
    virtual bool copies_parts(const Checkpoint& /*base*/, const std::string& /*path*/) const { return false; }

    /// Lays `resolved` out as the checkpoint at `path`, with the base's companion files. It reads no bulk
    /// values and writes nothing, and throws if the format cannot hold something.
    virtual OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                                JobContext& job) const = 0;
};

}  // namespace ckptscope
