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

/// One way of keeping a run's saves in a folder. It has no state, and any thread may use it.
class RunLayout {
public:
    virtual ~RunLayout() = default;

    /// What its runs give as `Run::framework`.
    virtual std::string_view framework() const = 0;

    /// The run in `folder`, if the folder is laid out this way.
    virtual std::optional<Run> list(const Storage& storage, const std::string& folder,
                                    JobContext& job) const = 0;

    /// The folder of the run that would have the checkpoint at `path` among its saves.
    virtual std::string folder_around(const std::string& path) const { return parent_path(path); }
    /// The folder in or below which the trainer logs.
    virtual std::string log_folder(const Run& run) const { return run.folder; }
    /// Whether a file of this name belongs to a whole run and to no one save, as a state file or a log does.
    virtual bool is_run_file(std::string_view name) const = 0;

    /// The figures that the trainer logged. Trouble with a log goes to `findings`.
    virtual std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                                   JobContext& job) const = 0;

    /// Null for a layout whose runs are only read.
    virtual const RunPolicy* policy() const { return nullptr; }
};

}  // namespace ckptscope
