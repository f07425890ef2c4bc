#pragma once

#include <map>
#include <mutex>

#include "core/formats/registry.h"
#include "core/io/snapshot_storage.h"

namespace ckptscope {

/// Resolves paths by asking each format and run layout, for one job. Paths are absolute.
class Locator {
public:
    struct Location {
        const Format* format;
        std::string path;
    };

    Locator(const Registry& registry, const Storage& storage, JobContext& job)
        : registry_(&registry), storage_(storage), job_(&job) {}

    const Storage& storage() const { return storage_; }

    std::optional<Location> checkpoint_at(const std::string& path) const;
    /// The run that a folder holds, or that a state file or a log belongs to.
    std::optional<Run> run_at(const std::string& path) const;
    /// The run that has the checkpoint at `path` among its saves.
    std::optional<Run> run_around(const std::string& path) const;

    /// The only run or checkpoint below `path`, if `path` is a plain folder with exactly one. Otherwise
    /// `path`.
    std::string meant_by(const std::string& path) const;
    /// What `path` is, given that it is neither a checkpoint nor a run, and what to try instead.
    Error explain(const std::string& path) const;

private:
    std::optional<Run> list_run_at(const std::string& path) const;
    /// The nearest runs and checkpoints below a folder. A single result is known to be the only one.
    std::vector<std::string> found_below(const std::string& folder, std::size_t most) const;
    Error explain_absence(const std::string& path) const;
    Error explain_folder(const std::string& folder) const;
    Error explain_subfolders(const std::string& folder) const;
    std::string formats_hint() const;

    const Registry* registry_;
    SnapshotStorage storage_;
    JobContext* job_;
    mutable std::mutex mutex_;
    mutable std::map<std::string, std::optional<Run>> runs_;
};

}  // namespace ckptscope
