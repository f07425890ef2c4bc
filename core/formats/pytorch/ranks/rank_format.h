#pragma once

#include "core/formats/pytorch/ranks/patches.h"
#include "core/formats/pytorch/ranks/rank_save.h"
#include "core/formats/writable_format.h"

namespace ckptscope::pytorch {

/// Whether DeepSpeed, Megatron or verl writes a file at this path within a save's folder.
bool is_written_by_ranks(std::string_view name);

/// An edit of a save that ranks wrote. Each file keeps its name and its structure.
class RankEdit {
public:
    /// `resolved`, `remarks` and `job` must outlive it.
    RankEdit(const ResolvedEdit& resolved, Remarks& remarks, JobContext& job);

    const ResolvedEdit& resolved() const { return *resolved_; }
    JobContext& job() const { return *job_; }
    /// A stored count after the edit: it moves as far as the save's step does.
    std::uint64_t renumbered(std::uint64_t count) const;

    /// A torch zip with its new values, or nothing if it stays as it is. If it `counts`, its step is set too.
    std::optional<NewFile> rewritten(const Extent& zip, bool counts);
    /// The same for each of these copies of whole files.
    void apply_to(std::span<NewFile> copies);

private:
    Counters new_counts(const Counters& counters);

    const ResolvedEdit* resolved_;
    Remarks* remarks_;
    JobContext* job_;
    Patches patches_;
    std::set<std::string> noted_;
};

/// A format whose files are those of a job's ranks. Its reader must give each checkpoint a `RankOrigin`.
class RankFormat : public WritableFormat {
public:
    bool writes_a_folder() const final { return true; }
    bool copies_parts(const Checkpoint& base, const std::string& /*path*/) const final {
        return base.format.id == info().id;
    }
    std::string_view format_for(const Edits& edits, const std::string& out) const final;
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const final;

protected:
    /// Whether the framework can load the weights from a save without its optimizer state.
    virtual bool can_leave_out_optimizer() const { return true; }
    /// Turns `output.files`, which are copies of the base's and named within its folder, into the new files.
    virtual void rewrite(RankEdit& edit, OutputFiles& output) const { edit.apply_to(output.files); }
};

}  // namespace ckptscope::pytorch
