#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

#include <map>

#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;
struct OpenItem;

/// Keeps every open run up to date. It polls on file system events, and also every two seconds, because
/// cluster file systems send no events.
class RunPoller : public QObject {
public:
    explicit RunPoller(Session& session);

    /// Polls all runs soon.
    void hurry();
    /// Ignores file system events, as on a file system that sends none.
    void stop_watching() { watcher_.blockSignals(true); }

private:
    using Clock = std::chrono::steady_clock;

    struct Followed {
        explicit Followed(Jobs& jobs) : looking(jobs) {}

        JobSlot looking;
        /// After a poll, wait in proportion to how long it took.
        Clock::time_point rests_until;
    };

    void match_items();
    void poll_all();
    void poll(const OpenItem& item, Followed& followed);

    Session* session_;
    /// Separate from the session's jobs, so that polls are not shown as work or cancelled with it.
    Jobs jobs_;
    std::map<std::string, Followed> followed_;
    QFileSystemWatcher watcher_;
    QTimer polling_;
    QTimer soon_;
};

}  // namespace ckptscope::ui
