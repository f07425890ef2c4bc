#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/job_context.h"
#include "core/base/path.h"
#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope {

class RunPolicy;

/// One way of arranging a run's saves in a folder. Stateless and thread-safe.
class RunLayout {
public:
    virtual ~RunLayout() = default;

    /// The value of `Run::framework` for its runs.
    virtual std::string_view framework() const = 0;

    /// The run in `folder`, if the folder is laid out this way.
    virtual std::optional<Run> list(const Storage& storage, const std::string& folder,
                                    JobContext& job) const = 0;

    /// Whether any numbered files of its format make a run, so that a data set can look like one.
    virtual bool goes_by_names_alone() const { return false; }

    /// The run folder that the checkpoint at `path` would belong to.
    virtual std::string folder_around(const std::string& path) const { return parent_path(path); }
    /// The folder in or below which the trainer logs.
    virtual std::string log_folder(const Run& run) const { return run.folder; }
    /// Further folders that may hold the run's logs. Their subfolders do not.
    virtual std::vector<std::string> outer_log_folders(const Run& /*run*/) const { return {}; }
    /// Whether a file of this name belongs to the whole run and not to one save, like a state file or a log.
    virtual bool is_run_file(std::string_view name) const = 0;

    /// The metrics that the trainer logged. Problems with a log are added to `findings`.
    virtual std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                                   JobContext& job) const = 0;

    /// Null if runs with this layout are read-only.
    virtual const RunPolicy* policy() const { return nullptr; }
};

}  // namespace ckptscope
