#pragma once

#include <QMenu>
#include <QToolBar>

#include "core/backend/backend.h"
#include "ui/jobs/jobs.h"
#include "ui/widgets/controls.h"
#include "ui/window/activity.h"

namespace ckptscope::ui {

class Session;

/// How restoring into a running job differs from Restore and from rolling back.
inline constexpr const char* kLiveRestoreLine =
    "Makes the running job load this save now and train on from there. No checkpoint file changes.";

/// The window's controls for a running trainer: the actions, their confirmations and results, and the status
/// bar indicator.
class TrainerController : public QObject {
public:
    TrainerController(Session& session, Activity& activity, QWidget* window);

    QWidget* status() const { return status_; }

    void fill_run_menu(QMenu& menu, QToolBar& tools);

private:
    /// The folder in which a trainer of the open run or checkpoint would listen.
    std::string folder() const;
    void save(const std::string& folder, bool and_stop);
    void confirm_stop();
    void confirm_restore(const std::string& path);
    void ask(const QString& what, const TrainerCommand& command, std::function<void(TrainerReply)> done);
    void show_failure(const Error& error, const QString& run);
    void confirm(const Banner::Notice& question, const QString& refusal);
    void end_request();
    void refresh();

    Session* session_;
    Activity* activity_;
    QWidget* window_;
    /// Shown while a request waits for its answer.
    QPointer<Toast> waiting_;
    Label* status_ = named("Trainer", caption());
    QList<QAction*> actions_;
    QAction* restore_ = nullptr;
    JobSlot asking_;
};

}  // namespace ckptscope::ui
