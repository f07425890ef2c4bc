#pragma once

#include <QCheckBox>
#include <QDialog>
#include <QPushButton>
#include <QTimer>

#include "ui/changes/plan_card.h"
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
    /// Words a preview that has a plan and no refusal.
    using Describer = std::function<PlanDescription(const Preview&)>;
    /// The button that helps with a refusal, if there is one.
    using Remedy = std::function<std::optional<Banner::Step>(const Error&)>;

    /// `verb` is the label of the commit button.
    PlanDialog(Session& session, const QString& title, const QString& verb, QWidget* parent);

    /// Lays out the dialog and opens it. `side` is a full-height column on the left, and `choices` fills the
    /// rest above the plan's card. Either may be null. Without a table among them, the dialog is as small as
    /// its contents. `make_request` is called whenever a new plan is needed.
    void present(QWidget* choices, QWidget* side, MakeRequest make_request);
    /// Without one, the card uses `describe_plan`. It is called after `previewed`.
    void set_describer(Describer describer) { describer_ = std::move(describer); }
    void set_remedy(Remedy remedy) { remedy_ = std::move(remedy); }
    /// For a dialog that hides or shows its table after `present`.
    void set_small(bool is_small);
    /// Makes a new plan after a choice has changed.
    void replan();
    bool is_committing() const { return committing_.is_busy(); }

    bool is_forced() const { return force_->isChecked(); }
    void set_verb(const QString& verb) { go_->setText(verb); }
    void set_title(const QString& title);
    /// The line under the title.
    void set_summary(const QString& summary);
    /// Adds a button next to the commit button.
    void add_button(QPushButton* button);

    /// While a commit runs, this only asks it to stop.
    void reject() override;

Q_SIGNALS:
    /// Emitted for each new plan or refusal.
    void previewed(const ckptscope::Preview& preview);
    void committed();

protected:
    Session& session() const { return *session_; }
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void take_preview(Preview preview);
    void copy_command();
    void fit_height();
    void show_refusal(const Error& refusal);
    void commit();
    void take_late_outcome(const PlanSummary& plan, const CommitOutcome& outcome);
    void show_progress();

    Session* session_;
    HandlePtr planning_handle_;
    MakeRequest make_request_;
    Describer describer_;
    Remedy remedy_;
    /// Empty while the choices make no request.
    std::optional<ChangeRequest> request_;
    Preview preview_;
    Label* title_ = new Label({.type = Type::Title});
    QLabel* summary_ = named("Subtitle", paragraph());
    QWidget* body_ = new QWidget;
    PlanCard* card_ = new PlanCard(*session_);
    Banner* refusal_ = named("Refusal", new Banner);
    QCheckBox* force_ = new QCheckBox("Go ahead all the same");
    QLabel* safety_note_ = named("Safety note", paragraph());
    QProgressBar* progress_bar_ = progress_bar(140);
    QPushButton* copy_ = named("Copy as command", side_button("Copy as command", true));
    QPushButton* go_;
    QWidget* footer_ = nullptr;
    bool is_small_ = false;
    /// The connection was lost during the commit, so no new plan is made until its outcome is known.
    bool awaits_outcome_ = false;
    QTimer ticker_;
    JobSlot planning_{session_->jobs()};
    JobSlot committing_{session_->jobs()};
};

}  // namespace ckptscope::ui
