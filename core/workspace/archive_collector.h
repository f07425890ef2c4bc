#pragma once

#include "core/archive/tensor_map.h"
#include "core/edit/archive/archive_contents.h"
#include "core/workspace/locator.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Expands a user's paths into files, on a disk or in an archive, for one job. A save includes the companion
/// files that its reader needs. Any other folder is included whole.
class ArchiveCollector {
public:
    /// All must outlive the collector. `tensors`, unless null, is given the layout of every save found.
    ArchiveCollector(const Workspace& workspace, archive::TensorMap* tensors, JobContext& job);

    /// Throws if the absolute path leads to nothing.
    void add(const std::string& path);
    /// Records the tensor layout of a file that belongs to no save, such as an optimizer's state.
    void learn_from(const std::string& file);

    bool has_met_a_checkpoint() const { return has_met_a_checkpoint_; }
    ArchiveContents finish() const;

private:
    const Run* run_around(const std::string& path);
    void add_folder(const std::string& folder);
    void look_for_runs(const std::string& folder, int depth);
    void add_save(const Run& run, const Save& save);
    void add_checkpoint(const std::string& path, const std::string& home);
    std::set<std::string> add_companions(const std::string& path, const std::string& home);
    void borrow(const std::string& path, ArchiveContents& contents) const;
    std::optional<Checkpoint> open(const Storage& storage, const std::string& path);
    const Run& remember(const Run& run);
    void widen_root(const std::string& folder);

    const Workspace* workspace_;
    archive::TensorMap* tensors_;
    JobContext* job_;
    Locator locator_;
    ArchiveContents contents_;
    /// Keyed by folder.
    std::map<std::string, Run> runs_;
    std::size_t saves_known_ = 0;
    std::set<std::string> opened_;
    /// What readers have looked at outside their runs' folders, such as a MindSpore strategy.
    std::set<std::string> outside_;
    std::set<std::string> subjects_;
    bool has_only_saves_ = true;
    bool has_met_a_checkpoint_ = false;
};

}  // namespace ckptscope
