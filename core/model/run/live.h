#pragma once

#include <chrono>

#include "core/model/run/run.h"

// A run whose trainer is still running.
namespace ckptscope {

/// A trainer whose hook shows that it is alive.
struct Listener {
    std::string id;
    std::uint64_t version = 0;
    /// Example: "process 4242 on node-7"
    std::string title;
    bool can_restore = false;

    bool operator==(const Listener&) const = default;
};

/// The result of polling a run. `run` and `log` are set only if they have changed.
struct RunUpdate {
    /// The run, after `Backend::inspect_saves`.
    std::optional<Run> run;
    std::optional<RunLog> log;
    std::optional<Listener> listener;
};

/// What to ask of the trainer that listens in a run's folder.
struct TrainerCommand {
    /// The run's folder, which need hold no save yet, or a save in it.
    std::string run;
    /// The checkpoint to load. Without one, the trainer is asked to save.
    std::optional<std::string> restore_from;
    bool and_stop = false;
    /// Load it even if that checkpoint is damaged or holds NaN.
    bool force = false;
    std::chrono::duration<double> timeout{600};
};

/// What a trainer has done when asked.
struct TrainerReply {
    /// The checkpoint that it saved or loaded.
    std::string name;
    std::string path;
    /// Example: "process 4242 on node-7"
    std::string trainer;
};

}  // namespace ckptscope
