#include "ui/live/trainer_controller.h"

#include <QCoreApplication>
#include <QDir>
#include <QMessageBox>

#include "core/base/path.h"
#include "ui/session/changes.h"
#include "ui/session/run_poller.h"
#include "ui/session/session.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/window/notices.h"
#include "ui/window/outcome_text.h"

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

Banner::Notice how_to_listen(const QString& run) {
    return {.tone = Tone::Muted,
            .headline = qformat("No trainer is listening in %1", run),
            .detail =
                "Copy ckptscope_hook.py beside your script, make a SaveOnRequest(run_folder, "
                "save), and call its poll() once a step.",
            .steps = {{"Copy the hook's path", [] { copy_to_clipboard(hook_path()); }},
                      {"Copy an example", [] { copy_to_clipboard(kExample); }}}};
}

}  // namespace

TrainerController::TrainerController(Session& session, Activity& activity, QWidget* window)
    : QObject(window), session_(&session), activity_(&activity), window_(window), asking_(session.jobs()) {
    connect(&session, &Session::document_changed, this, &TrainerController::refresh);
    connect(&session, &Session::listener_changed, this, &TrainerController::refresh);
    connect(&session.changes(), &Changes::live_restore_wanted, this, [this](const std::string& path) {
        // The button may be clicked long after it appeared, so check again.
        if (session_->live_item_of(path) != nullptr) {
            confirm_restore(path);
        } else {
            activity_->post({.tone = Tone::Muted,
                             .headline = "No request was sent",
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
    restore_->setToolTip(kLiveRestoreLine);
    tools.addAction(now);
    refresh();
}

std::string TrainerController::folder() const {
    return session_->run() != nullptr ? session_->run()->folder : parent_path(session_->item()->path);
}

void TrainerController::save(const std::string& folder, bool and_stop) {
    ask(and_stop ? "Asking the trainer to save and stop" : "Asking the trainer to save",
        {.run = folder, .and_stop = and_stop},
        [this, and_stop, run = run_title(*session_, folder)](const TrainerReply& saved) {
            activity_->post(
                {.tone = Tone::Accent,
                 .headline = qformat("The trainer has saved %1", saved.name),
                 .detail = qformat(and_stop ? "Training of %1 stops." : "Training of %1 goes on.", run),
                 .steps = {{"Open it", [this, path = saved.path] { session_->open(path); }}}});
        });
}

void TrainerController::confirm_stop() {
    const auto stop = [this, folder = folder()] { save(folder, true); };
    const std::optional<Listener>& listener = session_->item()->listener;
    confirm({.headline = qformat("Stop the training job of %1?", run_title(*session_, folder())),
             .detail = qformat("The trainer%1 saves first, and stops only if that succeeds.",
                               listener ? " (" + qstr(listener->title) + ")" : QString()),
             .steps = {{"Save and stop", stop}}},
            "Let it run");
}

void TrainerController::confirm_restore(const std::string& path) {
    const OpenItem* live = session_->live_item_of(path);
    const std::string run_folder = live != nullptr ? live->path : folder();
    const QString run = run_title(*session_, run_folder);
    const auto restore = [this, path, run_folder, run] {
        ask(qformat("Asking the trainer to load %1", base_name(path)),
            {.run = run_folder, .restore_from = path}, [this, run](const TrainerReply& loaded) {
                activity_->post({.tone = Tone::Accent,
                                 .headline = qformat("The trainer has loaded %1", loaded.name),
                                 .detail = qformat("Training of %1 goes on from there.", run)});
            });
    };
    confirm({.headline = qformat("Restore %1 into the running job of %2?", base_name(path), run),
             .detail = QString(kLiveRestoreLine) + "\n\nThe job loses its progress since its last save, and "
                                                   "its next saves may overwrite later ones.",
             .steps = {{"Restore it", restore}}},
            "Leave it");
}

void TrainerController::confirm(const Banner::Notice& question, const QString& refusal) {
    auto* box = new QMessageBox(window_);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setWindowTitle(question.headline);
    box->setTextFormat(Qt::PlainText);
    box->setText(wrappable(question.headline + "\n\n" + question.detail));
    const QPushButton* agree = box->addButton(question.steps.front().title, QMessageBox::DestructiveRole);
    QPushButton* refuse = box->addButton(refusal, QMessageBox::RejectRole);
    box->setDefaultButton(refuse);
    box->setEscapeButton(refuse);
    connect(box, &QDialog::finished, this, [box, agree, action = question.steps.front().action] {
        if (box->clickedButton() == agree) {
            action();
        }
    });
    box->open();
}

void TrainerController::ask(const QString& what, const TrainerCommand& command,
                            std::function<void(TrainerReply)> done) {
    end_request();
    const QString run = run_title(*session_, command.run);
    waiting_ =
        activity_->toasts().add({.tone = Tone::Muted,
                                 .headline = what,
                                 .detail = qformat("The trainer of %1 answers between two steps.", run),
                                 .steps = {{"Withdraw", [this] { asking_.cancel(); }}}},
                                Toasts::Stay::UntilDismissed);
    asking_.start(
        what, session_->backend_call(&Backend::ask_trainer, command),
        [this, done = std::move(done)](TrainerReply reply) {
            end_request();
            done(std::move(reply));
        },
        [this, run](const Error& error) {
            end_request();
            show_failure(error, run);
        });
    refresh();
}

void TrainerController::show_failure(const Error& error, const QString& run) {
    if (error.kind() == Error::Kind::NoTrainer) {
        activity_->record(how_to_listen(run));
        activity_->toasts().add(how_to_listen(run), Toasts::Stay::UntilDismissed);
    } else if (error.kind() == Error::Kind::Cancelled) {
        activity_->post(
            {.tone = Tone::Muted,
             .headline = qformat("Stopped waiting for the trainer of %1", run),
             .detail = capitalised(qstr(error.problem().cause)) + ". " + hint_text(error.problem().hint)});
    } else {
        activity_->post({.headline = qformat("The request to the trainer of %1 failed", run),
                         .detail = notice_of(error).text()});
    }
}

void TrainerController::end_request() {
    if (!waiting_.isNull()) {
        waiting_->dismiss();
    }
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
