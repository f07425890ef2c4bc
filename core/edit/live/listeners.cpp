#include "core/edit/live/listeners.h"

#include <fmt/format.h>

#include <thread>

#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/io/process.h"

namespace ckptscope {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view kAlive = ".alive";
constexpr std::uint64_t kMostBytes = 65'536;
constexpr auto kMostSkew = 15min;
constexpr Seconds kMostSilence = 1h;
/// Long enough to see a heartbeat on a disk that stores times in whole seconds.
constexpr auto kWatch = 1600ms;

struct Heartbeat {
    Listener listener;
    Seconds lease = 15s;
    std::optional<bool> is_running;
};

/// Retries, because a heartbeat between stat and open makes the file count as changed.
std::string read_between_beats(const Storage& storage, const std::string& path) {
    constexpr int kMostAttempts = 8;
    for (int attempt = 1;; ++attempt) {
        try {
            return read_bytes(Extent::whole(storage.file(path)), kMostBytes);
        } catch (const Error& error) {
            if (!error.problem().is_stale || attempt == kMostAttempts) {
                throw;
            }
        }
    }
}

/// A heartbeat that is unreadable, or of a later version, still shows that a trainer is there.
Heartbeat read_heartbeat(const Storage& storage, const std::string& path) {
    Heartbeat heartbeat{.listener = {.title = "an unknown process"}};
    try {
        const auto json = nlohmann::json::parse(read_between_beats(storage, path));
        heartbeat.listener.version = count_in(json.at("version")).value();
        heartbeat.lease = std::clamp<Seconds>(Seconds(json.at("lease").get<double>()), 1s, kMostSkew);
        const std::vector<std::string> actions = json.at("actions");
        heartbeat.listener.can_restore = std::ranges::count(actions, "restore") > 0;
        const std::int64_t process = integer_in(json.at("process")).value();
        heartbeat.listener.title =
            fmt::format("process {} on {}", process, json.at("host").get<std::string>());
        heartbeat.is_running = is_running(json.value("machine", ""), process);
    } catch (const std::exception&) {
        return heartbeat;
    }
    return heartbeat;
}

}  // namespace

Listeners::Listeners(const Storage& storage, const std::string& run_folder)
    : storage_(&storage), folder_(join_path(run_folder, kLiveFolder)) {}

std::vector<Listener> Listeners::look() {
    std::vector<Listener> alive;
    is_in_doubt_ = false;
    try {
        const std::shared_ptr<const Listing> listing =
            storage_->is_folder(folder_) ? storage_->list(folder_) : std::make_shared<const Listing>();
        for (const Entry& entry : *listing) {
            if (std::optional<Listener> listener =
                    entry.is_file() && entry.name.ends_with(kAlive) ? examine(entry.name) : std::nullopt) {
                alive.push_back(*std::move(listener));
            }
        }
    } catch (const Error& error) {
        // The last trainer to exit removes the folder.
        if (error.kind() != Error::Kind::Forbidden && storage_->is_folder(folder_)) {
            throw;
        }
    }
    return alive;
}

std::optional<Listener> Listeners::examine(const std::string& name) {
    // Reading comes first, because opening a file is what makes NFS ask for its time again.
    Heartbeat heartbeat = read_heartbeat(*storage_, join_path(folder_, name));
    const std::optional<Entry> entry = storage_->status(join_path(folder_, name));
    if (!entry || heartbeat.is_running == false) {
        return std::nullopt;
    }
    const Clock::time_point now = Clock::now();
    // A long native call can block Python's heartbeat thread. The limit guards against a reused process id.
    const auto lease =
        std::chrono::duration_cast<Clock::duration>(heartbeat.is_running ? kMostSilence : heartbeat.lease);
    const auto age = std::chrono::abs(std::chrono::system_clock::now() - entry->modified);
    Pulse& pulse = pulses_.try_emplace(name, Pulse{.beat = entry->modified, .alive_until = now + lease - age})
                       .first->second;
    if (pulse.beat != entry->modified) {
        pulse = {.beat = entry->modified, .alive_until = now + lease};
    }
    if (now >= pulse.alive_until) {
        is_in_doubt_ = is_in_doubt_ || age < kMostSkew;
        return std::nullopt;
    }
    heartbeat.listener.id = name.substr(0, name.size() - kAlive.size());
    return heartbeat.listener;
}

std::vector<Listener> Listeners::find(const JobContext& job) {
    std::vector<Listener> alive = look();
    for (const auto end = Clock::now() + kWatch; alive.empty() && is_in_doubt_ && Clock::now() < end;) {
        job.throw_if_cancelled();
        std::this_thread::sleep_for(100ms);
        alive = look();
    }
    return alive;
}

}  // namespace ckptscope
