#pragma once

#include "core/model/results/diagnosis.h"
#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

/// The status label of a save, such as "damaged". `word` is empty if there is nothing to report.
struct SaveStatus {
    /// The word for a later save that still has an earlier save's fault.
    static constexpr const char* kAffected = "affected";

    QString word;
    Icon icon = Icon::None;
    Tone tone = Tone::Muted;
    QString reason;

    /// With a diagnosis, the label can also name a fault, such as "NaN", or be "last good".
    static SaveStatus of(const Save& save, const Diagnosis* diagnosis = nullptr) {
        return of(save, diagnosis, diagnosis != nullptr ? diagnosis->fault_in(save.name) : nullptr);
    }

    /// For a caller that has looked up the save's fault, which is null if there is none.
    static SaveStatus of(const Save& save, const Diagnosis* diagnosis, const Fault* fault) {
        if (save.is_being_written) {
            return {.word = "being written", .icon = Icon::Dot, .tone = Tone::Accent};
        }
        if (save.damage) {
            return {.word = "damaged",
                    .icon = Icon::Warning,
                    .tone = Tone::Warning,
                    .reason = qstr(save.damage->summary())};
        }
        if (save.unread) {
            return {.word = "unreadable", .icon = Icon::Ring, .reason = qstr(save.unread->summary())};
        }
        const std::string& remark = save.remark.empty() ? save.origin : save.remark;
        SaveStatus status{.reason = remark.empty() ? QString() : capitalised(qstr(remark))};
        if (save.state != SaveState::Complete) {
            status.word = qstr(name_of(save.state));
            status.icon = save.state == SaveState::Missing ? Icon::Ring : Icon::Warning;
            status.tone = save.state == SaveState::Missing ? Tone::Muted : Tone::Warning;
        }
        if (fault != nullptr && status.word.isEmpty()) {
            return of(*fault, save.name == fault->first_save);
        }
        if (diagnosis != nullptr && save.name == diagnosis->last_good && diagnosis->main_fault() != nullptr &&
            !diagnosis->main_fault()->is_resolved()) {
            return {.word = "last good", .icon = Icon::Check, .tone = Tone::Plain, .reason = status.reason};
        }
        if (save.is_pinned && status.word.isEmpty()) {
            status.word = "pinned";
            status.icon = Icon::Pin;
        }
        if (!save.origin.empty() && status.word.isEmpty()) {
            status.word = "edited";
        }
        return status;
    }

    static SaveStatus of(const Fault& fault, bool is_first_save) {
        const bool is_nan = fault.kind == Fault::Kind::NotFinite;
        return {.word = is_first_save || !fault.needs_history() ? qstr(fault.label) : kAffected,
                .icon = is_nan ? Icon::NotFinite : Icon::Warning,
                .tone = is_nan ? Tone::NotFinite : Tone::Warning,
                .reason = qstr(fault.message)};
    }
};

/// Whether the save that training resumes from is known to hold NaN or Inf.
inline bool resumes_from_nan(const Run& run, const Drift* drift) {
    const std::optional<std::size_t> column =
        drift != nullptr && run.resume ? drift->column_of(*run.resume) : std::nullopt;
    return column ? drift->columns[*column].has_not_finite
                  : run.resumed() != nullptr && run.resumed()->has_not_finite;
}

/// The save's tooltip: its name, size, time, any problem, and whether it is pinned.
inline QString describe_save(const Save& save, const Diagnosis* diagnosis = nullptr) {
    QStringList lines = {qstr(save.name)};
    if (save.time) {
        lines << qstr(byte_text(save.bytes)) + ", " + qstr(time_text(*save.time));
    }
    if (const QString reason = SaveStatus::of(save, diagnosis).reason;
        !reason.isEmpty() && reason != qstr(save.origin)) {
        lines << reason;
    }
    if (!save.origin.empty()) {
        lines << qformat("Written by ckptscope: %1", save.origin);
    }
    if (save.is_pinned) {
        lines << "Pinned";
    }
    return lines.join('\n');
}

}  // namespace ckptscope::ui
