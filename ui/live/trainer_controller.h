#pragma once

#include <QMenu>
#include <QToolBar>

#include "core/backend/backend.h"
#include "ui/jobs/jobs.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

class Session;

/// The window's controls for a running trainer: the actions, the status bar indicator, and the banner that
/// confirms a request and shows the reply.
class TrainerController : public QObject {
public:
    TrainerController(Session& session, QWidget* window);

    Banner* banner() const { return banner_; }
    QWidget* status() const { return status_; }

    void fill_run_menu(QMenu& menu, QToolBar& tools);

private:
    /// The folder in which a trainer of the open run or checkpoint would listen.
    std::string folder() const;
    void save(const std::string& folder, bool and_stop);
    void confirm_stop();
    void confirm_restore(const std::string& path);
    void ask(const QString& what, const TrainerCommand& command, std::function<void(TrainerReply)> done);
    void show_failure(const Error& error);
    void show(Banner::Notice notice, const QString& dismissal = "Dismiss");
    void refresh();

    Session* session_;
    Banner* banner_ = named("Request", new Banner);
    Label* status_ = named("Trainer", caption());
    QList<QAction*> actions_;
    QAction* restore_ = nullptr;
    JobSlot asking_;
};

}  // namespace ckptscope::ui
