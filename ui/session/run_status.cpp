#include "ui/session/run_status.h"

#include "ui/session/save_status.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

QString fault_in_words(const Run& run, const Fault& fault) {
    const Save* save = run.find(fault.first_save);
    QString label = capitalised(qstr(fault.label));
    if (save == nullptr || save->path == run.folder || fault.kind == Fault::Kind::CannotResume ||
        (fault.kind == Fault::Kind::NotFinite && fault.label != "NaN")) {
        return label;
    }
    const QString where = save_in_words(run, *save);
    if (fault.kind == Fault::Kind::Damaged) {
        return qformat("%1 is damaged", where == qstr(save->name) ? where : capitalised(where));
    }
    return qformat(fault.kind == Fault::Kind::NotFinite || fault.kind == Fault::Kind::Stalled ? "%1 since %2"
                                                                                              : "%1 at %2",
                   label, where);
}

}  // namespace

QString save_in_words(const Run& run, const Save& save) {
    const std::optional<std::uint64_t> count = parse_number<std::uint64_t>(save.label);
    return count ? qformat("%1 %2", run.unit, *count) : qstr(save.label);
}

RunStatus RunStatus::of(const Run& run, const Diagnosis* diagnosis, bool is_training) {
    if (const Fault* fault = diagnosis != nullptr ? diagnosis->main_fault() : nullptr) {
        const SaveStatus mark = SaveStatus::of(*fault, true);
        return {.rank = Rank::Sick,
                .text = fault_in_words(run, *fault),
                .icon = mark.icon,
                .tone = mark.tone,
                .reason =
                    qstr(diagnosis->is_complete ? fault->message + " " + detail_of(*fault) : fault->message)};
    }
    if (diagnosis != nullptr && !diagnosis->unread.empty()) {
        return {.rank = Rank::Unreadable,
                .text = "Partly unreadable",
                .tone = Tone::Warning,
                .reason = qstr(diagnosis->unread.front().summary())};
    }
    const bool is_checked = diagnosis != nullptr && diagnosis->is_complete;
    RunStatus status =
        is_checked ? RunStatus{.rank = Rank::Healthy,
                               .text = "No problems",
                               .icon = Icon::Dot,
                               .reason = qstr(diagnosis->headline())}
                   : RunStatus{.text = "Not checked yet",
                               .reason = "Its values have not been read, so NaN or damage could go unseen."};
    if (is_training) {
        status.rank = is_checked ? Rank::Training : status.rank;
        status.text = is_checked ? "Training, no problems" : "Training, not checked";
        status.tone = Tone::Accent;
        status.reason += " A trainer listens here, or the next save is not yet overdue.";
    }
    return status;
}

RunStatus RunStatus::of(const FolderRun& run) {
    if (run.is_checking) {
        return {
            .rank = Rank::Checking, .text = "Checking…", .reason = "Its values are being read, or are next."};
    }
    if (run.failure) {
        return {.rank = Rank::Unreadable,
                .text = "Cannot be read",
                .icon = Icon::Warning,
                .tone = Tone::Warning,
                .reason = qstr(run.failure->what())};
    }
    return run.summary ? of(run.summary->run, run.diagnosis.get(), run.is_training())
                       : of(Run(), run.diagnosis.get(), false);
}

}  // namespace ckptscope::ui
