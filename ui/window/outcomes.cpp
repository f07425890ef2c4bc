#include "ui/window/outcomes.h"

#include <algorithm>

#include "ui/live/trainer_controller.h"
#include "ui/session/host_connections.h"
#include "ui/style/text.h"
#include "ui/window/outcome_text.h"

namespace ckptscope::ui {

Outcomes::Outcomes(Session& session, Activity& activity)
    : QObject(&activity), session_(&session), activity_(&activity) {
    connect(&session.changes(), &Changes::committed, this, &Outcomes::take_outcome);
    connect(&session.changes(), &Changes::trash_changed, this, &Outcomes::follow_trash);
    connect(&session.changes(), &Changes::recovery_wanted, this, &Outcomes::recover);
    connect(&session.hosts(), &HostConnections::commit_ended, this,
            [this](const PlanSummary& plan, const CommitOutcome& outcome) {
                // One that was made is reported like any other.
                if (outcome.state != CommitOutcome::State::Made) {
                    activity_->post({.headline = "The lost connection interrupted a change.",
                                     .detail = qstr(outcome.text(plan))});
                }
            });
}

void Outcomes::take_outcome(const std::vector<PlanSummary>& plans) {
    if (plans.empty()) {
        return;
    }
    std::vector<ChangeName> undoable;
    for (const PlanSummary& plan : plans) {
        withdraw_undo_after(plan);
        if (plan.kind == PlanSummary::Kind::Recorded && !plan.is_empty && !plan.is_permanent &&
            !plan.undoes) {
            undoable.push_back({plan.folder, plan.number});
            if (plan.takes_saves_away && plan.bytes_of(Step::Action::Trash) > 0) {
                trashing_.emplace(plan.folder, plan.number);
            }
        }
    }
    const PlanSummary& first = plans.front();
    Banner::Notice notice =
        plans.size() == 1 ? outcome_of(first, run_title(*session_, first.folder)) : outcome_of(plans);
    if (plans.size() == 1 && first.kind == PlanSummary::Kind::Unrecorded) {
        notice.steps = steps_for_written(first.written);
    }
    activity_->post(std::move(notice), std::move(undoable));
}

std::vector<Banner::Step> Outcomes::steps_for_written(const std::string& path) const {
    std::vector<Banner::Step> steps = {{"Open it", [this, path] { session_->open(path); }}};
    if (session_->live_item_of(path) != nullptr) {
        steps.push_back({.title = "Restore into the running job",
                         .action = [this, path] { Q_EMIT session_->changes().live_restore_wanted(path); },
                         .tooltip = kLiveRestoreLine});
    }
    return steps;
}

void Outcomes::withdraw_undo_after(const PlanSummary& plan) {
    const bool empties_the_trash = plan.kind == PlanSummary::Kind::Purge;
    if (plan.undoes || empties_the_trash) {
        activity_->withdraw_undo([&](const ChangeName& change) {
            return change.folder == plan.folder &&
                   (empties_the_trash ? trashing_.contains({change.folder, change.number.value_or(0)})
                                      : change.number == plan.undoes);
        });
    }
}

void Outcomes::follow_trash() {
    if (const std::optional<Trash>& trash = session_->changes().trash()) {
        activity_->withdraw_undo([&trash](const ChangeName& change) {
            return change.folder == trash->folder &&
                   std::ranges::any_of(trash->changes, [&change](const PastChange& past) {
                       return past.is_undone && past.number == change.number;
                   });
        });
    }
}

void Outcomes::recover() {
    recovering_.start(
        "Recovering", session_->backend_call(&Backend::recover, session_->item()->path),
        [this, run = qstr(session_->item()->title)](const std::vector<std::string>& reports) {
            activity_->post(
                {Tone::Accent, "Recovered " + run,
                 reports.empty() ? "No change was interrupted there." : qstr_list(reports).join(' ')});
            session_->reload();
        },
        session_->reporter());
}

}  // namespace ckptscope::ui
