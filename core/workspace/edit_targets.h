#pragma once

#include "core/edit/plan/edit_target.h"
#include "core/edit/retention/save_health.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Resolves a user's paths to the folders and saves that a change applies to, for one job.
class EditTargets {
public:
    /// Both must outlive this object and the targets that it returns.
    EditTargets(const Workspace& workspace, JobContext& job,
                std::shared_ptr<HealthCache> health_cache = std::make_shared<HealthCache>())
        : workspace_(&workspace), job_(&job), health_cache_(std::move(health_cache)) {}

    /// The folder whose ledger records changes to what `path` is or was. It need not hold a save any more.
    std::string home_of(const std::string& path) const;

    /// `folder` need not exist. With no saves in it, its layout is the first that `fits` picks, if any.
    EditTarget at(const std::string& folder, const std::function<bool(const RunLayout&)>& fits = {}) const;
    /// The run that the checkpoint belongs to, or else a run with only that checkpoint.
    EditTarget around(const Checkpoint& checkpoint) const;

    /// As `home_of`, but throws for a path that leads to no checkpoint, run or ledger.
    std::string known_home_of(const std::string& path) const;

    bool is_checkpoint(const std::string& path) const;
    /// The path of the checkpoint that `path` names or is a file of, or else `path` itself, made absolute.
    std::string located(const std::string& path) const;
    /// The target's save, set-aside save or pinned copy at a path from `located`. Throws if there is none.
    const Save& save_at(const EditTarget& target, const std::string& path) const;

    /// Makes a plan check, before it is committed, that its run and these checkpoints are still as they were.
    /// What it writes becomes no more readable than these checkpoints.
    Plan watched(Plan plan, const EditTarget& target, const std::vector<CheckpointPtr>& read = {}) const;

private:
    std::optional<std::string> find_home_of(const std::string& path) const;
    /// `path` itself if it is a folder, and else the one that it lies in.
    std::string folder_at(const std::string& path) const;

    const Workspace* workspace_;
    JobContext* job_;
    std::shared_ptr<HealthCache> health_cache_;
};

}  // namespace ckptscope
