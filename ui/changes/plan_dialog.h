#pragma once

#include <QCheckBox>
#include <QDialog>
#include <QPushButton>
#include <QTimer>

#include "ui/changes/plan_pane.h"
#include "ui/jobs/jobs.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// Shows the plan for a change while the user adjusts it, and then commits exactly that plan. It deletes
/// itself when it closes.
class PlanDialog : public QDialog {
    Q_OBJECT

public:
    /// Builds the request from the dialog's current choices. May throw an `Error` to refuse them.
    using MakeRequest = std::function<ChangeRequest()>;

    /// `verb` is the label of the commit button.
    PlanDialog(Session& session, const QString& title, const QString& verb, QWidget* parent);

    /// Lays out the dialog with the option widgets `above` and `beside` (either may be null), and opens it.
    /// `make_request` is called whenever a new plan is needed.
    void present(QWidget* above, QWidget* beside, MakeRequest make_request);
    /// Shrinks the file list, for a plan with only a file or two. Call it before `present`.
    void expect_few_files() { has_few_files_ = true; }
    /// Makes a new plan after a choice has changed.
    void replan();

    bool is_forced() const { return force_->isChecked(); }
    void set_verb(const QString& verb) { go_->setText(verb); }
    void set_summary(const QString& summary) { summary_->setText(summary); }
    /// Adds a button next to the commit button.
    void add_button(QPushButton* button);

    /// While a commit runs, this only asks it to stop.
    void reject() override;

Q_SIGNALS:
    /// Emitted after the dialog has shown the preview.
    void previewed(const ckptscope::Preview& preview);
    void committed(const ckptscope::PlanSummary& plan);
    /// A commit has failed, and may have left the run changed.
    void commit_failed();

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
    QLabel* summary_ = named("What happens", paragraph());
    QWidget* body_ = new QWidget;
    PlanPane* pane_ = new PlanPane(*session_);
    Banner* refusal_ = named("Refusal", new Banner);
    QCheckBox* force_ = new QCheckBox("Go ahead all the same");
    Label* safety_note_ = caption();
    QProgressBar* progress_bar_ = progress_bar(140);
    QPushButton* go_;
    QWidget* footer_ = nullptr;
    bool has_few_files_ = false;
    QTimer ticker_;
    JobSlot planning_{session_->jobs()};
    JobSlot committing_{session_->jobs()};
};

}  // namespace ckptscope::ui
