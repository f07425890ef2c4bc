#pragma once

#include "core/edit/live/request.h"
#include "core/model/run/live.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Asks the trainer that listens in a run's folder, and waits for it. No signal is ever sent. A request that
/// times out or is cancelled is withdrawn, unless the trainer is already working on it.
class LiveTrainer {
public:
    using Seconds = std::chrono::duration<double>;

    /// `path` is the run's folder, which need hold no save yet, or a save in it.
    LiveTrainer(Workspace workspace, const std::string& path, JobContext& job);

    /// Returns only once the new save has been seen, complete.
    TrainerReply save(bool and_stop, Seconds timeout, JobContext& job) const;
    /// The checkpoint must lie in the run's folder. Unless forced, it is refused if it holds NaN, or is
    /// damaged: a load that fails half way leaves the job with a mixture.
    TrainerReply restore(const std::string& path, bool force, Seconds timeout, JobContext& job) const;

private:
    Workspace workspace_;
    std::string folder_;
};

}  // namespace ckptscope
