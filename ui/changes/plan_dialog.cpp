#include "ui/changes/plan_dialog.h"

#include <QKeyEvent>
#include <QScreen>

#include "ui/session/session.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/window/notices.h"

namespace ckptscope::ui {
namespace {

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

/// Covers the window, however large it grows.
QWidget* dim(QWidget& window) {
    auto* veil = new QWidget(&window);
    veil->setPalette(QPalette(QColor(), QColor(0, 0, 0, 110)));
    veil->setAutoFillBackground(true);
    veil->resize(window.screen()->virtualSize().expandedTo(window.size()));
    veil->show();
    return veil;
}

}  // namespace

PlanDialog::PlanDialog(Session& session, const QString& title, const QString& verb, QWidget* parent)
    : QDialog(parent),
      session_(&session),
      planning_handle_(session.backend()->begin_planning()),
      go_(new QPushButton(verb)) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(title);
    setAccessibleName(title);
    fill_with(this, QPalette::Base);
    auto* cancel = new QPushButton("Cancel");
    cancel->setAutoDefault(false);
    footer_ = strip({safety_note_, progress_bar_, kStretch, force_, cancel, go_}, 12, 12);
    fill_with(footer_, QPalette::Window);
    force_->hide();
    progress_bar_->hide();
    go_->setAutoDefault(false);

    ticker_.setInterval(std::chrono::milliseconds(150));
    connect(&ticker_, &QTimer::timeout, this, &PlanDialog::show_progress);
    connect(force_, &QCheckBox::toggled, this, &PlanDialog::replan);
    connect(cancel, &QPushButton::clicked, this, &PlanDialog::reject);
    connect(go_, &QPushButton::clicked, this, &PlanDialog::commit);
    connect(this, &QDialog::finished, this, [this] { planning_.drop(); });
}

void PlanDialog::present(QWidget* above, QWidget* beside, MakeRequest make_request) {
    make_request_ = std::move(make_request);
    auto* lower = new QWidget;
    lower->setMinimumHeight(px(250));
    auto* columns = new QHBoxLayout(lower);
    columns->setContentsMargins({});
    columns->setSpacing(0);
    if (beside != nullptr) {
        QWidget* line = rule();
        line->setMaximumHeight(QWIDGETSIZE_MAX);
        line->setFixedWidth(1);
        columns->addWidget(beside, 9);
        columns->addWidget(line);
    }
    columns->addWidget(pane_, 11);
    auto* rows = new QVBoxLayout(body_);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    const bool is_tall = above != nullptr && above->findChild<TableView*>() != nullptr;
    if (above != nullptr) {
        rows->addWidget(above, is_tall ? 4 : 0);
    }
    rows->addWidget(rule());
    rows->addWidget(lower, has_few_files_ ? 1 : 6);
    // Add the widgets last, because the Tab order is the order in which they are added to the dialog.
    stack({strip({new Label({.type = Type::Title}, windowTitle())}, 16, 2), strip({summary_}, 0, 8), body_,
           refusal_, rule(), footer_},
          body_, this);
    go_->setDefault(true);
    const int usual_height = has_few_files_ ? 460 : 660;
    resize(QSize(px(beside != nullptr || is_tall ? 1000 : 680), px(is_tall ? 760 : usual_height))
               .boundedTo(parentWidget()->window()->size() - QSize(px(40), px(24))));
    connect(this, &QDialog::finished, dim(*parentWidget()->window()), &QObject::deleteLater);
    ticker_.start();
    open();
    replan();
}

void PlanDialog::add_button(QPushButton* button) {
    button->setAutoDefault(false);
    auto* row = qobject_cast<QBoxLayout*>(footer_->layout());
    row->insertWidget(row->indexOf(go_), button);
}

void PlanDialog::replan() {
    const auto refuse = [this](const Error& refusal) { take_preview({.refusal = refusal}); };
    go_->setEnabled(false);
    safety_note_->set_text("Preparing the plan…");
    planning_.drop();
    try {
        planning_.start(
            "Planning", session_->backend_call(&Backend::plan, planning_handle_, make_request_()),
            [this](Preview preview) { take_preview(std::move(preview)); }, refuse);
    } catch (const Error& refusal) {
        refuse(refusal);
    }
}

void PlanDialog::take_preview(Preview preview) {
    preview_ = std::move(preview);
    if (preview_.plans.empty()) {
        pane_->show_absence("There is no plan yet.");
        summary_->clear();
        safety_note_->set_text({});
    } else {
        show_plan(preview_.plans.front());
    }
    preview_.refusal ? show_refusal(*preview_.refusal) : refusal_->hide();
    force_->setVisible(is_forced() ||
                       (preview_.refusal && preview_.refusal->kind() == Error::Kind::NeedsForce));
    go_->setEnabled(!preview_.refusal && !preview_.plans.front().is_empty);
    Q_EMIT previewed(preview_);
}

void PlanDialog::show_plan(const PlanSummary& plan) {
    pane_->show_plan(plan);
    summary_->setText(
        wrappable(qstr(plan.prerequisite ? plan.prerequisite->title + ". " + plan.title : plan.title)) + ".");
    safety_note_->set_text(safety_note_of(plan));
    // An accidental Enter must not commit a change that cannot be undone.
    go_->setDefault(!plan.is_permanent);
}

void PlanDialog::show_refusal(const Error& refusal) {
    Banner::Notice notice = notice_of(refusal);
    if (refusal.kind() != Error::Kind::BadRequest) {
        notice.steps.push_back({"Plan again", [this] { replan(); }});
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
    safety_note_->set_text("Working…");
    committing_.start(
        qstr(preview_.plans.front().title),
        [backend = session_->backend(), id = preview_.id, plan = preview_.plans.front()](JobContext& job) {
            backend->commit(id, job);
            return plan;
        },
        [this](const PlanSummary& plan) {
            accept();
            Q_EMIT committed(plan);
        },
        [this, set_busy](const Error& error) {
            set_busy(false);
            if (error.kind() == Error::Kind::Cancelled) {
                QDialog::reject();
                return;
            }
            take_preview({.refusal = error});
            Q_EMIT commit_failed();
        });
}

void PlanDialog::keyPressEvent(QKeyEvent* event) {
    // On Enter, Qt would press the default button and commit, even if Cancel has the focus.
    auto* button = qobject_cast<QPushButton*>(focusWidget());
    const bool is_enter = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
    if (is_enter && button != nullptr && button != go_) {
        button->click();
    } else {
        QDialog::keyPressEvent(event);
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
