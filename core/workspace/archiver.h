#pragma once

#include "core/model/edit/plan.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Plans the packing and unpacking of archives, which an `Editor` then commits. Planning writes nothing, and
/// a plan that is refused throws. Any thread may use it.
class Archiver {
public:
    explicit Archiver(Workspace workspace) : workspace_(std::move(workspace)) {}

    /// Each path is a save, a run, or any other file or folder.
    Plan plan_packing(const std::vector<std::string>& paths, const std::string& out, JobContext& job) const;
    /// `path` is an archive, or a save or a folder in one.
    Plan plan_unpacking(const std::string& path, const std::string& out, JobContext& job) const;

    /// Gives the first of these plans a prerequisite, which archives all that they take away.
    void archive_first(std::span<Plan> plans, const std::string& out, JobContext& job) const;

private:
    Workspace workspace_;
};

/// Whether a path is or lies in an archive, going by its name alone.
bool is_named_as_archived(std::string_view path);
/// `/runs/a.ckptz` for `/runs/a.ckptz/model-10`.
std::string archive_named_in(std::string path);

}  // namespace ckptscope
