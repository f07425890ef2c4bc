#include "ui/changes/plan_dialog.h"

#include <QFile>
#include <QKeyEvent>
#include <QPointer>

#include "core/backend/command_text.h"
#include "ui/hosts/host_notices.h"
#include "ui/session/changes.h"
#include "ui/session/host_connections.h"
#include "ui/session/session.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/veil.h"
#include "ui/window/notices.h"

namespace ckptscope::ui {
namespace {

constexpr int kTallDialogHeight = 680;

QString safety_note_of(const PlanSummary& plan) {
    if (plan.is_empty) {
        return "There is nothing to change.";
    }
    if (plan.prerequisite) {
        return plan.is_permanent ? "The archive is checked first, and is then the only copy."
                                 : "The archive is checked first, and you can undo.";
    }
    if (plan.is_permanent) {
        return "This cannot be undone.";
    }
    if (plan.kind == PlanSummary::Kind::Unrecorded) {
        return "Nothing is replaced. The new files are checked before they appear.";
    }
    if (!plan.written.empty()) {
        return plan.takes_saves_away
                   ? "The new files are checked before anything is removed, and you can undo."
                   : "No save is removed. The new files are checked first, and you can undo.";
    }
    return "No data is erased, and you can undo.";
}

}  // namespace

PlanDialog::PlanDialog(Session& session, const QString& title, const QString& verb, QWidget* parent)
    : QDialog(parent),
      session_(&session),
      planning_handle_(session.backend()->begin_planning()),
      go_(new QPushButton(verb)) {
    setAttribute(Qt::WA_DeleteOnClose);
    set_title(title);
    fill_with(this, QPalette::Base);
    auto* cancel = new QPushButton("Cancel");
    cancel->setAutoDefault(false);
    footer_ = strip({safety_note_, progress_bar_, copy_, cancel, go_}, 12, 12);
    qobject_cast<QBoxLayout*>(footer_->layout())->setStretchFactor(safety_note_, 1);
    safety_note_->setFont(font_of(Type::Figure));
    copy_->setToolTip("Copies the ckptscope-cli command that makes this change");
    summary_->hide();
    fill_with(footer_, QPalette::Window);
    force_->hide();
    progress_bar_->hide();
    go_->setAutoDefault(false);

    ticker_.setInterval(std::chrono::milliseconds(150));
    connect(&ticker_, &QTimer::timeout, this, &PlanDialog::show_progress);
    connect(force_, &QCheckBox::toggled, this, &PlanDialog::replan);
    connect(copy_, &QPushButton::clicked, this, &PlanDialog::copy_command);
    connect(cancel, &QPushButton::clicked, this, &PlanDialog::reject);
    connect(go_, &QPushButton::clicked, this, &PlanDialog::commit);
    connect(this, &QDialog::finished, this, [this] { planning_.drop(); });
    connect(&session.hosts(), &HostConnections::commit_ended, this, &PlanDialog::take_late_outcome);
}

void PlanDialog::present(QWidget* choices, QWidget* side, MakeRequest make_request) {
    make_request_ = std::move(make_request);
    is_small_ = side == nullptr && (choices == nullptr || choices->findChild<TableView*>() == nullptr);
    auto* columns = new QHBoxLayout(body_);
    columns->setContentsMargins({});
    columns->setSpacing(0);
    if (side != nullptr) {
        QWidget* line = rule();
        line->setMaximumHeight(QWIDGETSIZE_MAX);
        line->setFixedWidth(1);
        columns->addWidget(side, 1);
        columns->addWidget(line);
    }
    QWidget* outcome = stack({card_, refusal_, strip({force_, kStretch}, 0, 0)}, nullptr);
    outcome->layout()->setContentsMargins(0, px(10), 0, px(12));
    columns->addWidget(choices != nullptr ? stack({choices, outcome}, choices) : outcome, 3);
    // Add the widgets last, because the Tab order is the order in which they are added to the dialog.
    stack({strip({title_}, 14, 2), strip({summary_}, 0, 10), rule(), body_, rule(), footer_}, body_, this);
    go_->setDefault(true);
    const QSize usual =
        side != nullptr ? QSize(px(1160), px(790)) : QSize(px(is_small_ ? 680 : 860), px(kTallDialogHeight));
    resize(usual.boundedTo(parentWidget()->window()->size() - QSize(px(40), px(24))));
    fit_height();
    if (choices == nullptr) {
        setFocus();
    }
    dim_window_behind(*this);
    ticker_.start();
    open();
    replan();
}

void PlanDialog::set_title(const QString& title) {
    setWindowTitle(title);
    setAccessibleName(title);
    title_->set_text(title);
}

void PlanDialog::set_summary(const QString& summary) {
    summary_->setText(wrappable(summary));
    summary_->setVisible(!summary.isEmpty());
}

void PlanDialog::set_small(bool is_small) {
    is_small_ = is_small;
    resize(width(), std::min(px(kTallDialogHeight), parentWidget()->window()->height() - px(24)));
    fit_height();
}

void PlanDialog::fit_height() {
    if (is_small_ && layout() != nullptr) {
        layout()->activate();
        resize(width(),
               std::min(layout()->totalHeightForWidth(width()), parentWidget()->window()->height() - px(24)));
    }
}

bool PlanDialog::event(QEvent* event) {
    if (event->type() == QEvent::LayoutRequest) {
        fit_height();
    }
    return QDialog::event(event);
}

void PlanDialog::copy_command() {
    try {
        copy_to_clipboard(QFile::decodeName(command_for(request_.value(), *session_->backend()).c_str()));
    } catch (const Error& error) {
        safety_note_->setText(as_sentence(error));
        return;
    }
    copy_->setMinimumWidth(copy_->width());
    copy_->setText("Copied");
    QTimer::singleShot(std::chrono::seconds(2), this, [this] { copy_->setText("Copy as command"); });
}

void PlanDialog::add_button(QPushButton* button) {
    button->setAutoDefault(false);
    auto* row = qobject_cast<QBoxLayout*>(footer_->layout());
    row->insertWidget(row->indexOf(copy_) + 1, button);
}

void PlanDialog::replan() {
    if (awaits_outcome_) {
        return;
    }
    const auto refuse = [this](const Error& refusal) { take_preview({.refusal = refusal}); };
    go_->setEnabled(false);
    safety_note_->setText("Preparing the plan…");
    planning_.drop();
    request_.reset();
    copy_->setText("Copy as command");
    try {
        request_ = make_request_();
        planning_.start(
            "Planning", session_->backend_call(&Backend::plan, planning_handle_, *request_),
            [this](Preview preview) { take_preview(std::move(preview)); }, refuse);
    } catch (const Error& refusal) {
        refuse(refusal);
    }
    copy_->setEnabled(request_.has_value());
}

void PlanDialog::take_preview(Preview preview) {
    preview_ = std::move(preview);
    force_->setVisible(is_forced() ||
                       (preview_.refusal && preview_.refusal->kind() == Error::Kind::NeedsForce));
    go_->setEnabled(!preview_.refusal && !preview_.plans.front().is_empty);
    Q_EMIT previewed(preview_);
    if (preview_.refusal) {
        card_->clear();
        safety_note_->setText({});
        show_refusal(*preview_.refusal);
        return;
    }
    const PlanSummary& plan = preview_.plans.front();
    refusal_->hide();
    card_->show_plan(plan, describer_ ? describer_(preview_) : describe_plan(plan));
    safety_note_->setText(safety_note_of(plan));
    // An accidental Enter must not commit a change that cannot be undone.
    go_->setDefault(!plan.is_permanent);
}

void PlanDialog::show_refusal(const Error& refusal) {
    Banner::Notice notice = notice_of(refusal);
    if (std::optional<Banner::Step> remedy = remedy_ ? remedy_(refusal) : std::nullopt) {
        notice.steps.push_back(std::move(*remedy));
    }
    const auto plan_again = [dialog = QPointer(this)] {
        if (!dialog.isNull()) {
            dialog->replan();
        }
    };
    const auto show_next = [dialog = QPointer(this)](const Error& next) {
        if (!dialog.isNull() && next.kind() != Error::Kind::Cancelled) {
            dialog->show_refusal(next);
        }
    };
    if (awaits_outcome_) {
        notice.detail =
            "The change was under way. The host finishes it or rolls it back: reconnect to see which.";
    }
    if (std::optional<Banner::Step> reconnect = host_remedy(*session_, refusal, plan_again, show_next)) {
        notice.steps.push_back(*std::move(reconnect));
    } else if (refusal.kind() != Error::Kind::BadRequest) {
        notice.steps.push_back({"Plan again", plan_again});
    }
    refusal_->show_notice(notice);
}

void PlanDialog::commit() {
    const auto set_busy = [this](bool is_busy) {
        body_->setEnabled(!is_busy);
        for (QAbstractButton* button : footer_->findChildren<QAbstractButton*>()) {
            button->setEnabled(!is_busy || button->text() == "Cancel");
        }
    };
    set_busy(true);
    safety_note_->setText("Working…");
    committing_.start(
        qstr(preview_.plans.front().title),
        [backend = session_->backend(), id = preview_.id, plan = preview_.plans.front()](JobContext& job) {
            backend->commit(id, job);
            return plan;
        },
        [this](const PlanSummary& plan) {
            accept();
            Q_EMIT committed();
            Q_EMIT session_->changes().committed({plan});
        },
        [this, set_busy](const Error& error) {
            set_busy(false);
            if (error.kind() == Error::Kind::Cancelled) {
                QDialog::reject();
                return;
            }
            awaits_outcome_ = session_->hosts().note_interruption(preview_.plans.front(), error);
            take_preview({.refusal = error});
            if (!awaits_outcome_) {
                session_->reload();  // It may have left the run changed.
            }
        });
}

void PlanDialog::take_late_outcome(const PlanSummary& plan, const CommitOutcome& outcome) {
    if (!std::exchange(awaits_outcome_, false)) {
        return;
    }
    if (outcome.state == CommitOutcome::State::Made) {
        accept();
        Q_EMIT committed();
    } else {
        show_refusal(Error(Error::Kind::Conflict, {.cause = "the lost connection interrupted the change",
                                                   .hint = outcome.text(plan)}));
    }
}

void PlanDialog::keyPressEvent(QKeyEvent* event) {
    // On Enter, Qt would press the default button and commit, even from a text field or from Cancel.
    const bool is_enter = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
    if (!is_enter || focusWidget() == go_ || focusWidget() == this) {
        QDialog::keyPressEvent(event);
    } else if (auto* button = qobject_cast<QPushButton*>(focusWidget())) {
        button->click();
    }
}

void PlanDialog::reject() {
    committing_.is_busy() ? committing_.cancel() : QDialog::reject();
}

void PlanDialog::show_progress() {
    const JobSlot& job = committing_.is_busy() ? committing_ : planning_;
    progress_bar_->setVisible(job.is_busy());
    set_progress(*progress_bar_, job.fraction());
}

}  // namespace ckptscope::ui
