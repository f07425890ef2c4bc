#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

#include <map>

#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;
struct Place;

/// Keeps every open run up to date. It looks when the file system says so, and every two seconds besides,
/// because a cluster's sends no events.
class RunPoller : public QObject {
    Q_OBJECT

public:
    explicit RunPoller(Session& session);

    /// Looks at all runs soon.
    void hurry();
    /// For a file system without events.
    void stop_watching() { watcher_.blockSignals(true); }

private:
    using Clock = std::chrono::steady_clock;

    struct Followed {
        explicit Followed(Jobs& jobs) : looking(jobs) {}

        JobSlot looking;
        /// A run that is slow to look at gets a rest in proportion.
        Clock::time_point rests_until;
    };

    void match_places();
    void look_at_all();
    void look_at(const Place& place, Followed& followed);

    Session* session_;
    /// Not the session's, so that looking neither shows as work nor is cancelled with it.
    Jobs jobs_;
    std::map<std::string, Followed> followed_;
    QFileSystemWatcher watcher_;
    QTimer polling_;
    QTimer soon_;
};

}  // namespace ckptscope::ui
