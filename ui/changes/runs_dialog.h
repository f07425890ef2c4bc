#pragma once

#include <QDialog>
#include <QTimer>

#include "ui/changes/plan_card.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

/// A run that is offered for a change.
struct RunToChange {
    FoundRun found;
    QString title;
    /// Why it starts unticked, such as "NaN since step 900". Empty if it starts ticked.
    QString caution;
    /// The change to undo.
    std::optional<std::uint64_t> change;
};

/// Reviews one change to many runs. Each run has its own plan, which is committed by itself, so that one
/// run's refusal or failure leaves the others as planned. It deletes itself when it closes.
class RunsDialog : public QDialog {
    Q_OBJECT

public:
    /// Runs on another thread, so it must own all that it uses. It may throw an `Error` to refuse the run.
    using RequestFor = std::function<ChangeRequest(const RunToChange&, const Backend&, JobContext&)>;
    /// Runs on another thread too. It returns why a run should not start ticked after all, or nothing.
    using Screening = std::function<QString(const RunToChange&, const Backend&, JobContext&)>;
    /// What the ticked plans do together, in a sentence.
    using Describer = std::function<QString(const std::vector<const PlanSummary*>&)>;

    struct Words {
        QString title;
        QString summary;
        QString verb;
    };

    RunsDialog(Session& session, const Words& words, std::vector<RunToChange> runs, QWidget* parent);

    /// Lays out the dialog and opens it. `choices` may be null. `make_requests` is called whenever new plans
    /// are needed, and may throw an `Error` to refuse the choices.
    void present(QWidget* choices, std::function<RequestFor()> make_requests, Describer describer);
    /// Before `present`. A run that the user ticks is not screened.
    void set_screening(Screening screening) { screening_ = std::move(screening); }
    /// Makes new plans after a choice has changed.
    void replan();
    void set_verb(const QString& verb) { go_->setText(verb); }
    /// While a commit runs, this only asks it to stop.
    void reject() override;

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Planned {
        std::size_t line = 0;
        /// If the screening has found one, there is no plan.
        QString caution;
        std::optional<ChangeRequest> request;
        Preview preview;
    };
    struct Committed {
        std::size_t line = 0;
        std::optional<Error> failure;
    };
    struct Line {
        RunToChange run;
        bool is_ticked = true;
        bool is_screened = false;
        HandlePtr planning;
        std::optional<Planned> planned;
        bool is_done = false;

        /// Null unless it has a plan that can be committed, and that changes something.
        const PlanSummary* plan() const;
        bool is_ready() const { return is_ticked && !is_done && plan() != nullptr; }
    };

    std::vector<Cell> cells_of(const Line& line) const;
    void plan_ticked();
    static Planned plan_line(const Line& line, const Screening& screening, const RequestFor& request_for,
                             const Backend& backend, JobContext& job);
    void take_plan(Planned planned);
    void refresh();
    void show_details();
    void copy_commands();
    void commit();
    void finish_commit();

    Session* session_;
    Words words_;
    std::vector<Line> lines_;
    std::function<RequestFor()> make_requests_;
    /// Empty while the choices are refused.
    RequestFor request_for_;
    Describer describer_;
    Screening screening_;
    /// The plans that the current commit has carried out.
    std::vector<PlanSummary> done_;
    bool has_failed_ = false;
    /// The id of the plan whose details are shown.
    HandlePtr shown_;
    RowsTable* table_;
    Label* chosen_ = named("Chosen run", heading());
    RowsTable* verdicts_;
    PlanCard* card_ = new PlanCard(*session_);
    QLabel* refusal_ = named("Refusal", paragraph({}, QPalette::Text));
    QPushButton* again_ = side_button("Plan again");
    QLabel* total_ = named("Total", paragraph({}, QPalette::Text));
    QWidget* choices_ = nullptr;
    QProgressBar* progress_bar_ = progress_bar(140);
    QPushButton* copy_ = side_button("Copy as commands", true);
    QPushButton* go_ = side_button(words_.verb);
    QTimer ticker_;
    JobSlot planning_{session_->jobs()};
    JobSlot committing_{session_->jobs()};
};

}  // namespace ckptscope::ui
