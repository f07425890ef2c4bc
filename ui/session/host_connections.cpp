#include "ui/session/host_connections.h"

#include "core/base/host_path.h"
#include "core/base/path.h"
#include "ui/session/changes.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

HostConnections::HostConnections(Session& session)
    : session_(&session), connecting_(session.jobs()), asking_(session.jobs()) {
    looking_.setInterval(std::chrono::milliseconds(500));
    connect(&looking_, &QTimer::timeout, this, &HostConnections::look);
    connect(&session, &Session::opened, this, [this](const std::string& path) {
        if (is_on_a_host(path)) {
            looking_.start();
        }
    });
}

void HostConnections::look() {
    const std::vector<std::string> before = std::exchange(lost_, session_->backend()->lost_hosts());
    if (before == lost_) {
        return;
    }
    looking_.start();
    for (const std::string& host : before) {
        if (std::ranges::count(lost_, host) == 0) {
            Q_EMIT reconnected(host);
        }
    }
    ask_for_next_outcome();
    Q_EMIT changed();
}

bool HostConnections::is_lost(std::string_view path) {
    look();
    return std::ranges::count(lost_, host_root_of(path)) > 0;
}

void HostConnections::connect_to(const std::string& path, Installing installing, std::function<void()> done,
                                 Jobs::OnError failed) {
    connecting_.start(
        qformat(installing == Installing::No ? "Connecting to %1" : "Copying ckptscope-cli to %1",
                host_title_of(path)),
        [backend = session_->backend(), path, installing](JobContext& job) {
            backend->connect(path, installing, job);
            return true;
        },
        [this, done = std::move(done)](bool /*is_connected*/) {
            look();
            if (done) {
                done();
            }
        },
        [this, failed = std::move(failed)](const Error& error) {
            Q_EMIT changed();
            if (failed) {
                failed(error);
            } else if (error.kind() != Error::Kind::Cancelled) {
                Q_EMIT session_->failed(error);
            }
        });
    Q_EMIT changed();
}

bool HostConnections::note_interruption(const PlanSummary& plan, const Error& error) {
    if (error.kind() != Error::Kind::Disconnected || !is_lost(plan.folder)) {
        return false;
    }
    interrupted_.push_back(plan);
    Q_EMIT changed();
    return true;
}

bool HostConnections::has_interrupted_commit(std::string_view host) const {
    return std::ranges::any_of(interrupted_,
                               [host](const PlanSummary& plan) { return host_root_of(plan.folder) == host; });
}

void HostConnections::ask_for_next_outcome() {
    const auto next = std::ranges::find_if(interrupted_, [this](const PlanSummary& plan) {
        return std::ranges::count(lost_, host_root_of(plan.folder)) == 0;
    });
    if (next == interrupted_.end() || asking_.is_busy()) {
        return;
    }
    const auto take = [this, index = next - interrupted_.begin()] {
        const PlanSummary plan = interrupted_.at(static_cast<std::size_t>(index));
        interrupted_.erase(interrupted_.begin() + index);
        return plan;
    };
    asking_.start(
        "Finding out how the change ended", session_->backend_call(&Backend::outcome_of, *next),
        [this, take](const CommitOutcome& outcome) {
            const PlanSummary plan = take();
            Q_EMIT commit_ended(plan, outcome);
            outcome.state == CommitOutcome::State::Made ? Q_EMIT session_->changes().committed({plan})
                                                        : session_->reload();
            ask_for_next_outcome();
        },
        [this, take](const Error& error) {
            // After another loss, it is asked again.
            if (error.kind() != Error::Kind::Disconnected) {
                session_->report(error);
                std::ignore = take();
                ask_for_next_outcome();
            }
        });
}

}  // namespace ckptscope::ui
