#pragma once

#include "core/backend/slurm/work.h"

namespace ckptscope::slurm {

/// The files through which a job array gets its work and returns its results. They lie in the user's cache,
/// which the nodes must share. Each task has a cache of its own there, so that no two write one file.
class JobFolder {
public:
    explicit JobFolder(std::string path) : path_(std::move(path)) {}

    /// Makes a new private folder.
    static JobFolder create(const Cache& cache);

    const std::string& path() const { return path_; }
    void write_work(const Work& work) const;
    /// The script that `sbatch` takes. Its arguments are the program and the folder.
    std::string script() const;
    /// The tasks' logs, as `sbatch --output` takes them.
    std::string log_pattern() const;

    /// What a task does.
    void run_task(std::size_t task, JobContext& job) const;
    std::vector<std::size_t> finished_tasks() const;
    /// Nullopt if the task has not started.
    std::optional<std::string> log_of(std::size_t task) const;

    /// Moves what the tasks have read into `cache`, and what they have verified into `passed()`.
    void gather(std::size_t tasks, const Cache& cache) const;
    std::shared_ptr<const Cache> passed() const;

    void remove() const;

private:
    std::string of_task(std::size_t task, std::string_view ending) const;

    std::string path_;
};

}  // namespace ckptscope::slurm
