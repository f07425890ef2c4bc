#pragma once

#include "core/archive/tensor_map.h"
#include "core/edit/archive/archive_contents.h"
#include "core/workspace/locator.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Works out which files a user's paths stand for, on a disk or in an archive, for one job. A save comes with
/// whatever its reader needs beside it, and any other folder comes whole.
class ArchiveCollector {
public:
    /// All must outlive it. `tensors`, unless it is null, learns of every save that is met.
    ArchiveCollector(const Workspace& workspace, archive::TensorMap* tensors, JobContext& job);

    /// Throws if the absolute path leads to nothing.
    void add(const std::string& path);
    /// Learns where the tensors of a file lie that is of no save, such as an optimizer's state.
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
    /// By folder.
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
