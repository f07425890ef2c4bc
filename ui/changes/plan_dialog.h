#pragma once

#include <QCheckBox>
#include <QDialog>
#include <QProgressBar>
#include <QPushButton>
#include <QTimer>

#include "core/backend/backend.h"
#include "ui/changes/plan_pane.h"
#include "ui/jobs/jobs.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// Shows the plan for a change while the user adjusts it, and then commits exactly that plan. It deletes
/// itself when it closes.
class PlanDialog : public QDialog {
    Q_OBJECT

public:
    /// Gives the request that the choices now make up. It may throw a refusal.
    using MakeRequest = std::function<ChangeRequest()>;

    /// `verb` is what the button that commits says.
    PlanDialog(Session& session, const QString& title, const QString& verb, QWidget* parent);

    /// Lays the dialog out around these choices, any of which may be null, and opens it. `make_request` is
    /// asked whenever a new plan is needed.
    void present(QWidget* above, QWidget* beside, MakeRequest make_request);
    /// For a plan that lists only a file or two, and so leaves its room to the choices. It comes before
    /// `present`.
    void expect_few_files() { has_few_files_ = true; }
    /// Plans anew, after a choice has changed.
    void replan();

    bool is_forced() const { return force_->isChecked(); }
    void set_verb(const QString& verb) { go_->setText(verb); }
    void set_summary(const QString& summary) { summary_->setText(summary); }
    /// Beside the button that commits.
    void add_button(QPushButton* button);

    /// While a commit runs, this only asks it to stop.
    void reject() override;

Q_SIGNALS:
    /// The dialog shows it already.
    void previewed(const ckptscope::Preview& preview);
    void committed(const ckptscope::PlanSummary& plan);
    /// A commit has failed, and may have left the run changed.
    void disturbed();

protected:
    Session& session() const { return *session_; }
    void keyPressEvent(QKeyEvent* event) override;

private:
    void take_preview(Preview preview);
    void show_plan(const PlanSummary& plan);
    void show_refusal(const Error& refusal);
    void commit();
    void show_progress();

    Session* session_;
    HandlePtr planning_handle_;
    MakeRequest make_request_;
    Preview preview_;
    QLabel* summary_ = paragraph();
    QWidget* body_ = new QWidget;
    PlanPane* pane_;
    Banner* refusal_ = new Banner;
    QCheckBox* force_ = new QCheckBox("Go ahead all the same");
    Label* promise_ = new Label({.tone = Tone::Muted});
    QProgressBar* progress_bar_ = new QProgressBar;
    QPushButton* go_;
    QWidget* footer_ = nullptr;
    bool has_few_files_ = false;
    QTimer ticker_;
    JobSlot planning_;
    JobSlot committing_;
};

}  // namespace ckptscope::ui
