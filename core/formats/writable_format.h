#pragma once

#include <map>

#include "core/formats/format.h"
#include "core/model/edit/draft.h"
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
    /// Each rank keeps its own copy of what does not change, so it does not matter if replicas differ.
    bool keeps_replicas = false;

    /// This is a hazard, except in an export, from which no training has to resume. There it is a warning.
    void add_obstacle_to_resuming(const ResolvedEdit& resolved, std::string cause) {
        Problem problem{.file = resolved.base->path, .cause = std::move(cause)};
        if (resolved.is_export) {
            warnings.push_back(Finding::warning(std::move(problem)).summary());
        } else {
            problem.hint = Hint(Remedy::Out, "writes it elsewhere");
            hazards.push_back(std::move(problem));
        }
    }
};

/// A format that can also be written.
class WritableFormat : public Format {
public:
    const WritableFormat* writer() const final { return this; }

    /// Whether a checkpoint's path is a folder that holds all its files.
    virtual bool writes_a_folder() const { return false; }
    /// Whether the checkpoint that is written from `base` to `path` has copies of the base's other parts.
    virtual bool copies_parts(const Checkpoint& /*base*/, const std::string& /*path*/) const { return false; }

    /// The id of the format to write a checkpoint of this one in, if the user names none. `out` is the new
    /// checkpoint's path, or empty if it goes into a run or in place.
    virtual std::string_view format_for(const Edits& /*edits*/, const std::string& /*out*/) const {
        return info().id;
    }
    /// Adds the edits without which `base`, once converted to another format, would not load as a model.
    virtual void prepare_merge(const Checkpoint& /*base*/, Edits& /*edits*/, Remarks& /*remarks*/) const {}
    /// `save` with its flat optimizer state split into slots of the weights, where only the values show how.
    /// `guide` is a save that may have the same layout, and sounder values. Null if nothing changes.
    virtual CheckpointPtr with_state_placed(const Checkpoint& /*save*/, const Checkpoint& /*guide*/,
                                            JobContext& /*job*/) const {
        return nullptr;
    }

    /// Lays `resolved` out as the checkpoint at `path`, with the base's companion files. It reads no bulk
    /// values and writes nothing, and throws if the format cannot hold something.
    virtual OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                                JobContext& job) const = 0;
};

}  // namespace ckptscope
