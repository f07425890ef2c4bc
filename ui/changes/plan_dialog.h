#pragma once

#include <QCheckBox>
#include <QDialog>
#include <QProgressBar>
#include <QPushButton>
#include <QTimer>

#include "core/workspace/editor.h"
#include "ui/changes/plan_pane.h"
#include "ui/jobs/jobs.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// Shows the plan for a change while the user adjusts it, and then commits exactly that plan. It deletes
/// itself when it closes.
class PlanDialog : public QDialog {
    Q_OBJECT

public:
    /// Runs on another thread, so it must own all that it uses.
    using Planning = std::function<Plan(const Editor&, JobContext&)>;

    /// `verb` is what the button that commits says.
    PlanDialog(Session& session, const QString& title, const QString& verb, QWidget* parent);

    /// Lays the dialog out around these choices, any of which may be null, and opens it. `planning` is asked
    /// whenever a new plan is needed.
    void present(QWidget* above, QWidget* beside, std::function<Planning()> planning);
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
    /// Null for a refusal.
    void planned(const ckptscope::Plan* plan);
    void committed(const ckptscope::Plan& plan);
    /// A commit has failed, and may have left the run changed.
    void disturbed();

protected:
    Session& session() const { return *session_; }
    /// For a dialog that plans by itself.
    const Editor& editor() const { return editor_; }
    JobSlot& planning_job() { return planning_; }
    void take_plan(Plan plan);
    /// It clears the summary, which was of another plan.
    void take_refusal(const Error& error);
    virtual void start_planning();
    void keyPressEvent(QKeyEvent* event) override;

private:
    void commit();
    void show_progress();

    Session* session_;
    Editor editor_;
    std::function<Planning()> make_planning_;
    std::optional<Plan> plan_;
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
