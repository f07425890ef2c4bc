#include "ui/session/run_poller.h"

#include <QFile>
#include <QGuiApplication>

#include "core/base/path.h"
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
    connect(&polling_, &QTimer::timeout, this, &RunPoller::poll_all);
    connect(&soon_, &QTimer::timeout, this, &RunPoller::poll_all);
    connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, &RunPoller::hurry);
    connect(&session, &Session::items_changed, this, &RunPoller::match_items);
}

void RunPoller::hurry() {
    if (!soon_.isActive()) {
        soon_.start();
    }
}

void RunPoller::match_items() {
    std::erase_if(followed_, [&](const auto& followed) {
        const bool is_closed = session_->find_item(followed.first) == nullptr;
        if (is_closed) {
            watcher_.removePath(QFile::decodeName(followed.first.c_str()));
        }
        return is_closed;
    });
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        if (item->watch && followed_.try_emplace(item->path, jobs_).second && !is_on_a_host(item->path)) {
            watcher_.addPath(QFile::decodeName(item->path.c_str()));
        }
    }
    if (followed_.empty()) {
        polling_.stop();
    } else if (!polling_.isActive()) {
        polling_.start();
    }
}

void RunPoller::poll_all() {
    // A dialog may be in the middle of changing the run.
    if (QGuiApplication::modalWindow() != nullptr || session_->is_opening()) {
        return;
    }
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        const auto followed = followed_.find(item->path);
        if (followed != followed_.end() && item->watch && !item->inspecting.is_busy() &&
            !item->reading_log.is_busy() && !followed->second.looking.is_busy() &&
            Clock::now() >= followed->second.rests_until) {
            poll(*item, followed->second);
        }
    }
}

void RunPoller::poll(const OpenItem& item, Followed& followed) {
    const auto rest = [&followed, start = Clock::now()] {
        followed.rests_until = Clock::now() + kRest * (Clock::now() - start);
    };
    followed.looking.start(
        {}, session_->backend_call(&Backend::poll, item.watch),
        [this, rest, watch = item.watch](RunUpdate update) {
            rest();
            session_->take_update(watch, std::move(update));
        },
        // Files of a live run can vanish during a poll. The next poll tries again.
        [rest](const Error& /*error*/) { rest(); });
}

}  // namespace ckptscope::ui
