#include "ui/history/problem_list.h"

#include <algorithm>

#include "ui/session/save_status.h"
#include "ui/session/scan_results.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

QString why_no_problems(const Session& session, const Diagnosis* diagnosis) {
    if (diagnosis != nullptr) {
        return diagnosis->faults.empty() ? qstr(diagnosis->headline()) : QString();
    }
    if (session.run() == nullptr ||
        std::ranges::count(session.run()->saves, SaveState::Complete, &Save::state) < 2) {
        return "Checking a run needs two complete saves.";
    }
    return "The run has not been checked yet.";
}

}  // namespace

ProblemList::ProblemList(Session& session)
    : session_(&session), entries_(stack({}, nullptr)), note_(named("No problem", paragraph())) {
    setAccessibleName("Problems");
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    note_->setFont(font_of(Type::Figure));
    auto* rest = new QWidget;
    setWidget(stack({entries_, strip({note_}, 4, 0), rest}, rest));
    fill_with(widget(), QPalette::Base);
}

void ProblemList::refresh() {
    const std::shared_ptr<const Diagnosis> diagnosis = session_->scans().diagnosis();
    note_->setText(why_no_problems(*session_, diagnosis.get()));
    if (std::exchange(diagnosis_, diagnosis) == diagnosis) {
        return;
    }
    clear_layout(entries_->layout());
    for (const Fault& fault : diagnosis ? std::span(diagnosis->faults) : std::span<const Fault>()) {
        entries_->layout()->addWidget(make_entry(fault));
    }
}

QWidget* ProblemList::make_entry(const Fault& fault) {
    const SaveStatus status = SaveStatus::of(fault, true);
    const QString label = capitalised(status.word);
    auto* title = named("Problem", new Label({.strong = true}));
    if (fault.is_resolved()) {
        title->set_state(label + ", resolved", Icon::Check, Tone::Muted);
    } else {
        title->set_state(label, status.icon, status.tone);
    }
    QPushButton* show = named("Show " + status.word, side_button("Show", true));
    show->setEnabled(!fault.first_save.empty());
    connect(show, &QPushButton::clicked, this, [this, fault] { Q_EMIT fault_chosen(fault); });
    QLabel* evidence = named("Evidence", paragraph(qstr(fault.message) + " " + qstr(detail_of(fault))));
    evidence->setFont(font_of(Type::Figure));
    return stack({strip({title, kStretch, show}, {16, 0, 8, 0}), strip({evidence}, {16, 0, 10, 10})},
                 nullptr);
}

}  // namespace ckptscope::ui
