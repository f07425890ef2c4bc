#pragma once

#include "core/edit/live/listeners.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// Reports what has changed in a run since the last call. It only lists folders, so it works on file systems
/// that send no events. Not thread-safe.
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
    /// Records which saves have appeared or grown. Returns whether any save has just stopped growing.
    bool track_growth(const Run& run);
    std::string log_fingerprint() const;

    Workspace workspace_;
    Run listed_;
    Listeners listeners_;
    std::map<std::string, Clock::time_point> growing_;
    /// Nullopt once the log is known to be out of date.
    std::optional<std::string> log_fingerprint_;
    Clock::time_point log_due_;
};

}  // namespace ckptscope
