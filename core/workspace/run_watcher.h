#pragma once

#include "core/edit/live/listeners.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Tells what has happened to a run since it last looked. It goes by listings alone, so it works where the
/// file system sends no events. It belongs to one thread at a time.
class RunWatcher {
public:
    /// Starts from a run that has just been listed, and whose log is yet to be read.
    RunWatcher(Workspace workspace, Run run);

    /// The run of a folder that holds no save yet, if a trainer listens there.
    static std::optional<Run> awaited_run(const Workspace& workspace, const std::string& path,
                                          JobContext& job);

    std::optional<Listener> listener();
    RunUpdate look(JobContext& job);

private:
    using Clock = std::chrono::steady_clock;

    Run list(JobContext& job) const;
    /// Notes which saves have appeared or grown, and forgets those that have stood still for a while.
    bool track_growth(const Run& run);
    std::string log_fingerprint() const;

    Workspace workspace_;
    Run listed_;
    Listeners listeners_;
    std::map<std::string, Clock::time_point> growing_;
    /// Nothing once the log is known to be out of date.
    std::optional<std::string> log_fingerprint_;
    Clock::time_point log_due_;
};

}  // namespace ckptscope
