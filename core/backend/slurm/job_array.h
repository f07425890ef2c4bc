#pragma once

#include "core/backend/slurm/job_folder.h"

namespace ckptscope::slurm {

/// Has Slurm read ahead for one call of the backend, if its job asks for that. The call then finds the
/// results in the cache, and reads only what is missing. So the figures are those of one process, whatever
/// the tasks did.
class ReadingAhead {
public:
    /// `job` must outlive it.
    ReadingAhead(Workspace workspace, JobContext& job);
    ReadingAhead(const ReadingAhead&) = delete;
    ReadingAhead& operator=(const ReadingAhead&) = delete;
    ~ReadingAhead();

    bool is_wanted() const { return folder_.has_value(); }
    /// Submits a job array, and waits for it. If the job is cancelled or a task fails, it cancels the array,
    /// keeps what has been read, and throws.
    void read(Work work) const;

    /// It knows what the tasks have verified.
    const Workspace& workspace() const { return workspace_; }
    const Cache& passed() const { return *passed_; }
    /// The job for the call's own reading. With Slurm, the progress is that of the tasks.
    JobContext& rest() const { return is_wanted() ? job_->quiet() : *job_; }

private:
    Workspace workspace_;
    JobContext* job_;
    std::optional<JobFolder> folder_;
    std::shared_ptr<const Cache> passed_ = std::make_shared<Cache>();
};

}  // namespace ckptscope::slurm
