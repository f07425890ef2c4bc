#include "ui/session/run_poller.h"

#include <QFile>
#include <QGuiApplication>

#include "ui/session/session.h"

namespace ckptscope::ui {
namespace {

using namespace std::chrono_literals;

constexpr int kRest = 4;

}  // namespace

RunPoller::RunPoller(Session& session) : session_(&session) {
    polling_.setInterval(2s);
    // One save brings a burst of events.
    soon_.setInterval(300ms);
    soon_.setSingleShot(true);
    connect(&polling_, &QTimer::timeout, this, &RunPoller::look_at_all);
    connect(&soon_, &QTimer::timeout, this, &RunPoller::look_at_all);
    connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, &RunPoller::hurry);
    connect(&session, &Session::places_changed, this, &RunPoller::match_places);
}

void RunPoller::hurry() {
    if (!soon_.isActive()) {
        soon_.start();
    }
}

void RunPoller::match_places() {
    std::erase_if(followed_, [&](const auto& followed) {
        const bool is_closed = session_->find_place(followed.first) == nullptr;
        if (is_closed) {
            watcher_.removePath(QFile::decodeName(followed.first.c_str()));
        }
        return is_closed;
    });
    for (const std::unique_ptr<Place>& place : session_->places()) {
        if (place->watch && followed_.try_emplace(place->path, jobs_).second) {
            watcher_.addPath(QFile::decodeName(place->path.c_str()));
        }
    }
    if (followed_.empty()) {
        polling_.stop();
    } else if (!polling_.isActive()) {
        polling_.start();
    }
}

void RunPoller::look_at_all() {
    // A dialog may be in the middle of changing the run.
    if (QGuiApplication::modalWindow() != nullptr || session_->is_opening()) {
        return;
    }
    for (const std::unique_ptr<Place>& place : session_->places()) {
        const auto followed = followed_.find(place->path);
        if (followed != followed_.end() && place->watch && !place->inspecting.is_busy() &&
            !place->reading_log.is_busy() && !followed->second.looking.is_busy() &&
            Clock::now() >= followed->second.rests_until) {
            look_at(*place, followed->second);
        }
    }
}

void RunPoller::look_at(const Place& place, Followed& followed) {
    const auto rest = [&followed, start = Clock::now()] {
        followed.rests_until = Clock::now() + kRest * (Clock::now() - start);
    };
    followed.looking.start(
        {}, session_->backend_call(&Backend::poll, place.watch),
        [this, rest, watch = place.watch](RunUpdate update) {
            rest();
            session_->take_update(watch, std::move(update));
        },
        // Files of a live run can vanish during a poll. The next poll tries again.
        [rest](const Error& /*error*/) { rest(); });
}

}  // namespace ckptscope::ui
