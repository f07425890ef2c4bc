#include "ui/window/outcomes.h"

#include "ui/session/changes.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

QString outcome_of(const PlanSummary& plan) {
    QStringList sentences;
    if (!plan.advice_repeats_title) {
        sentences << qstr(plan.title) + ".";
    }
    if (plan.prerequisite) {
        sentences << qformat("The archive is %1.", plan.prerequisite->written);
    }
    if (!plan.losses.empty()) {
        sentences << qformat("The archive has lost all or part of %1.", count_of(plan.losses.size(), "file"));
    }
    if (!plan.advice.empty()) {
        sentences << qstr(plan.advice);
    }
    if (const std::uint64_t aside = plan.bytes_of(Step::Action::SetAside); aside > 0) {
        sentences << qformat("%1 is set aside, and not deleted.", byte_text(aside));
    }
    if (plan.is_permanent) {
        sentences << qformat("%1 is freed.", byte_text(plan.bytes_freed));
    }
    return sentences.join(' ');
}

}  // namespace

Outcomes::Outcomes(Session& session, QObject* parent) : QObject(parent), session_(&session) {
    connect(&session.changes(), &Changes::committed, this, &Outcomes::take_outcome);
    connect(&session.changes(), &Changes::recovery_wanted, this, &Outcomes::recover);
}

void Outcomes::take_outcome(const std::vector<PlanSummary>& plans) {
    const PlanSummary& plan = plans.front();
    std::vector<Banner::Step> steps;
    if (plan.kind == PlanSummary::Kind::Unrecorded) {
        steps.push_back({"Open it", [this, path = plan.written] {
                             outcome_->hide();
                             session_->open(path);
                         }});
        if (session_->live_item_of(plan.written) != nullptr) {
            steps.push_back({"Restore into the running job", [this, path = plan.written] {
                                 outcome_->hide();
                                 Q_EMIT session_->changes().live_restore_wanted(path);
                             }});
        }
    } else if (!plan.is_permanent && !plan.undoes) {
        steps.push_back({"Undo", [this, folder = plan.folder, number = plan.number] {
                             Q_EMIT session_->changes().undo_wanted({{folder, number}});
                         }});
    }
    outcome_->show_dismissible({Tone::Accent, "Done.", outcome_of(plan), std::move(steps)});
}

void Outcomes::recover() {
    recovering_.start(
        "Recovering", session_->backend_call(&Backend::recover, session_->item()->path),
        [this](const std::vector<std::string>& reports) {
            const QString detail =
                reports.empty() ? "No change was interrupted here." : qstr_list(reports).join(' ');
            outcome_->show_dismissible({Tone::Accent, "Done.", detail});
            session_->reload();
        },
        session_->reporter());
}

}  // namespace ckptscope::ui
