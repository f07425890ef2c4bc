#pragma once

#include <chrono>
#include <map>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/run/live.h"

namespace ckptscope {

/// Where trainers and those who ask them meet, within a run's folder. docs/live.md has the protocol.
inline constexpr std::string_view kLiveFolder = "_ckptscope/live";
inline constexpr std::uint64_t kLiveVersion = 1;

/// Follows the heartbeats in a run's folder. It writes nothing, and belongs to one thread at a time.
///
/// The disk's clock need not be ours. So a heartbeat's age counts only until it has been seen to move.
class Listeners {
public:
    /// The storage must outlive it.
    Listeners(const Storage& storage, const std::string& run_folder);

    /// Those that are alive, as far as this look and the ones before it tell.
    std::vector<Listener> look();
    /// Also watches for a moment, if a heartbeat may only seem old.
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
