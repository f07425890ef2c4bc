#pragma once

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/scratch.h"

namespace ckptscope::test {

/// A trainer on another machine, as far as the files show. It follows docs/live.md and shares no code with
/// the hook, which the oracle tests run.
class FakeTrainer {
public:
    /// Gets a request's JSON, and returns the error, if any.
    using Serve = std::function<std::string(const std::string&)>;

    struct Habits {
        /// Null for one that never takes a request.
        Serve serve;
        /// How far the disk's clock is ahead of ours.
        std::chrono::seconds skew{};
        int version = 1;
        bool can_restore = true;
    };

    FakeTrainer(const Scratch& run, Habits habits);

    /// Leaves its heartbeat behind, and any request unanswered.
    void die() { thread_.request_stop(); }

private:
    void take_requests(const std::stop_token& stop) const;
    void beat() const;

    std::string folder_;
    Habits habits_;
    std::jthread thread_;
};

/// The names in the run's live folder.
std::vector<std::string> live_files(const Scratch& run);

}  // namespace ckptscope::test
