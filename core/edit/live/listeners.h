#pragma once

#include <chrono>
#include <map>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/run/live.h"

namespace ckptscope {

/// The folder, inside a run, for heartbeats and requests to trainers. docs/live.md has the protocol.
inline constexpr std::string_view kLiveFolder = "_ckptscope/live";
inline constexpr std::uint64_t kLiveVersion = 1;

/// Watches the heartbeats in a run's folder. It writes nothing, and is not thread-safe.
///
/// The disk's clock may differ from ours, so a heartbeat's age is used only until we have seen it change.
class Listeners {
public:
    /// The storage must outlive it.
    Listeners(const Storage& storage, const std::string& run_folder);

    /// The trainers that are alive, judging by this call and earlier ones.
    std::vector<Listener> look();
    /// Like `look`, but waits briefly if a heartbeat may look old only because the clocks differ.
    std::vector<Listener> find(const JobContext& job);

private:
    using Clock = std::chrono::steady_clock;

    struct Pulse {
        Time beat;
        Clock::time_point alive_until;
    };

    std::optional<Listener> examine(const std::string& name);

    const Storage* storage_;
    std::string folder_;
    std::map<std::string, Pulse> pulses_;
    bool is_in_doubt_ = false;
};

}  // namespace ckptscope
