#pragma once

#include <map>

#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope::pytorch {

/// The stored bytes that an edit replaces: every piece, replica and working copy of each variable that
/// changes. No length changes, so padding and whatever is not listed stay as they are.
class Patches {
public:
    /// The items must keep their dtypes and shapes. Throws if some old values cannot be written over.
    Patches(const ResolvedEdit& resolved, JobContext& job);

    bool touch(const Extent& extent) const { return !within(extent).empty(); }
    /// A copy of the blob with the new values in it. The old bytes are checked, if any values among them
    /// stay.
    NewFile applied_to(const Blob& blob) const;

private:
    /// New values for a box of a variable.
    struct Target {
        Variable values;
        Box box;
    };
    struct Patch {
        Extent place;
        std::shared_ptr<const Target> target;
        /// The position in the target's box.
        std::uint64_t first = 0;

        void write(ReadContext& context, const Sink& sink) const;
    };

    void add(const Variable& old, const Variable& values, ReadContext& context);
    std::span<const Patch> within(const Extent& extent) const;

    /// Sorted by offset, and without overlaps.
    std::map<FilePtr, std::vector<Patch>> by_file_;
    /// The base's variables that keep their values.
    std::shared_ptr<std::vector<const Variable*>> kept_;
    CheckpointPtr base_;
};

}  // namespace ckptscope::pytorch
