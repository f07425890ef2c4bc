#include "ui/live/trainer_controller.h"

#include <QCoreApplication>
#include <QDir>

#include "core/base/path.h"
#include "ui/session/changes.h"
#include "ui/session/run_poller.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/window/notices.h"

namespace ckptscope::ui {
namespace {

QString hook_path() {
    return QDir::cleanPath(QCoreApplication::applicationDirPath() +
                           "/../share/ckptscope/hooks/ckptscope_hook.py");
}

constexpr const char* kExample = R"(from ckptscope_hook import SaveOnRequest

hook = SaveOnRequest(run_folder, save)
for batch in batches:
    train_on(batch)
    if hook.poll():
        break
)";

Banner::Notice how_to_listen() {
    return {.tone = Tone::Muted,
            .headline = "No trainer is listening here.",
            .detail =
                "Copy ckptscope_hook.py beside your script, make a SaveOnRequest(run_folder, "
                "save), and call its poll() once a step.",
            .steps = {{"Copy the hook's path", [] { copy_to_clipboard(hook_path()); }},
                      {"Copy an example", [] { copy_to_clipboard(kExample); }}}};
}

}  // namespace

TrainerController::TrainerController(Session& session, QWidget* window)
    : QObject(window), session_(&session), asking_(session.jobs()) {
    connect(&session, &Session::document_changed, this, &TrainerController::refresh);
    connect(&session, &Session::listener_changed, this, &TrainerController::refresh);
    connect(&session.changes(), &Changes::live_restore_wanted, this, [this](const std::string& path) {
        // The banner's button may be clicked long after it appeared, so check again.
        if (session_->live_item_of(path) != nullptr) {
            confirm_restore(path);
        } else {
            show({.tone = Tone::Muted,
                  .headline = "No request was sent.",
                  .detail = "That run has been closed, or its trainer no longer listens."});
        }
    });
}

void TrainerController::fill_run_menu(QMenu& menu, QToolBar& tools) {
    QAction* now = menu.addAction(icon("live"), "Save no&w", Qt::CTRL | Qt::SHIFT | Qt::Key_S, this,
                                  [this] { save(folder(), false); });
    now->setToolTip("Ask the running trainer to save and continue");
    actions_ << now << menu.addAction("Save and st&op", this, &TrainerController::confirm_stop);
    restore_ = menu.addAction("Restore into the running &job", this,
                              [this] { confirm_restore(session_->document()->checkpoint.path); });
    tools.addAction(now);
    refresh();
}

std::string TrainerController::folder() const {
    return session_->run() != nullptr ? session_->run()->folder : parent_path(session_->item()->path);
}

void TrainerController::save(const std::string& folder, bool and_stop) {
    ask(and_stop ? "Asking the trainer to save and stop" : "Asking the trainer to save",
        {.run = folder, .and_stop = and_stop}, [this, and_stop](const TrainerReply& saved) {
            const auto open_it = [this, path = saved.path] {
                banner_->hide();
                session_->open(path);
            };
            show({.tone = Tone::Accent,
                  .headline = qformat("The trainer has saved %1,", saved.name),
                  .detail = and_stop ? "and stops." : "and goes on.",
                  .steps = {{"Open it", open_it}}});
        });
}

void TrainerController::confirm_stop() {
    const auto stop = [this, folder = folder()] { save(folder, true); };
    const std::optional<Listener>& listener = session_->item()->listener;
    show({.headline = "Stop the training job?",
          .detail = qformat("The trainer%1 saves first, and stops only if that succeeds.",
                            listener ? " (" + qstr(listener->title) + ")" : QString()),
          .steps = {{"Save and stop", stop}}},
         "Let it run");
}

void TrainerController::confirm_restore(const std::string& path) {
    const OpenItem* live = session_->live_item_of(path);
    const auto restore = [this, path, folder = live != nullptr ? live->path : folder()] {
        ask(qformat("Asking the trainer to load %1", base_name(path)), {.run = folder, .restore_from = path},
            [this](const TrainerReply& loaded) {
                show({.tone = Tone::Accent,
                      .headline = qformat("The trainer has loaded %1,", loaded.name),
                      .detail = "and goes on from there."});
            });
    };
    show({.headline = qformat("Restore %1 into the running job?", base_name(path)),
          .detail = "Progress since its last save will be lost, and it may overwrite later saves.",
          .steps = {{"Restore it", restore}}},
         "Leave it");
}

void TrainerController::ask(const QString& what, const TrainerCommand& command,
                            std::function<void(TrainerReply)> done) {
    banner_->show_notice({.tone = Tone::Muted,
                          .headline = what + ".",
                          .detail = "The trainer answers between two steps.",
                          .steps = {{"Withdraw", [this] { asking_.cancel(); }}}});
    asking_.start(what, session_->backend_call(&Backend::ask_trainer, command), std::move(done),
                  [this](const Error& error) { show_failure(error); });
    refresh();
}

void TrainerController::show_failure(const Error& error) {
    Banner::Notice notice = error.kind() == Error::Kind::NoTrainer ? how_to_listen() : notice_of(error);
    if (error.kind() == Error::Kind::Cancelled) {
        notice.tone = Tone::Muted;
        notice.headline = capitalised(qstr(error.problem().cause)) + ".";
    }
    show(std::move(notice));
}

void TrainerController::show(Banner::Notice notice, const QString& dismissal) {
    banner_->show_dismissible(std::move(notice), dismissal);
    session_->poller().hurry();
    refresh();
}

void TrainerController::refresh() {
    const OpenItem* item = session_->item();
    const bool can_ask = session_->can_change() && !asking_.is_busy();
    for (QAction* action : actions_) {
        action->setEnabled(can_ask);
    }
    restore_->setEnabled(can_ask && session_->document());
    status_->setVisible(item != nullptr && item->listener);
    if (item != nullptr && item->listener) {
        status_->set_state("A trainer is listening", Icon::Dot, Tone::Accent);
        status_->setToolTip(plain_tooltip(capitalised(qstr(item->listener->title))));
    }
}

}  // namespace ckptscope::ui
