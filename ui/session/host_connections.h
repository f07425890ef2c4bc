#pragma once

#include <QTimer>

#include "core/backend/backend.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;

/// Notices when the connection to a host is lost, and makes it again when the user asks.
class HostConnections : public QObject {
    Q_OBJECT

public:
    explicit HostConnections(Session& session);

    /// The hosts whose connections are lost, as `ssh://box`.
    const std::vector<std::string>& lost() const { return lost_; }
    /// Whether the connection to the host of `path` is lost right now.
    bool is_lost(std::string_view path);
    bool is_connecting() const { return connecting_.is_busy(); }

    /// Connects to the host of `path`, and then calls `done` or `failed`. Either may be empty.
    void connect_to(const std::string& path, Installing installing, std::function<void()> done = {},
                    Jobs::OnError failed = {});

    /// Returns whether `error` means that the commit of `plan` has lost its host. `commit_ended` then follows
    /// the next connection to that.
    bool note_interruption(const PlanSummary& plan, const Error& error);
    bool has_interrupted_commit(std::string_view host) const;

Q_SIGNALS:
    void changed();
    /// What was opened over the lost connection must be opened again.
    void reconnected(const std::string& host);
    void commit_ended(const ckptscope::PlanSummary& plan, const ckptscope::CommitOutcome& outcome);

private:
    void look();
    void ask_for_next_outcome();

    Session* session_;
    std::vector<std::string> lost_;
    std::vector<PlanSummary> interrupted_;
    QTimer looking_;
    JobSlot connecting_;
    JobSlot asking_;
};

}  // namespace ckptscope::ui
