#pragma once

#include "core/model/results/drift.h"
#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

/// The status label of a save, such as "damaged". `word` is empty if there is nothing to report.
struct SaveStatus {
    QString word;
    Icon icon = Icon::None;
    Tone tone = Tone::Muted;
    QString reason;

    /// If `drift` is not null, the label can also be "NaN" or "last clean".
    static SaveStatus of(const Save& save, const Drift* drift = nullptr) {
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
        SaveStatus status{.reason = capitalised(qstr(save.remark))};
        if (save.state != SaveState::Complete) {
            status.word = qstr(name_of(save.state));
            status.icon = save.state == SaveState::Missing ? Icon::Ring : Icon::Warning;
            status.tone = save.state == SaveState::Missing ? Tone::Muted : Tone::Warning;
        }
        const std::optional<std::size_t> broken = drift != nullptr ? drift->first_not_finite() : std::nullopt;
        const std::optional<std::size_t> column = broken ? drift->column_of(save.name) : std::nullopt;
        if (column && drift->columns[*column].has_not_finite) {
            return {.word = "NaN", .icon = Icon::NotFinite, .tone = Tone::NotFinite, .reason = status.reason};
        }
        if (column && column == drift->last_clean()) {
            return {.word = "last clean", .icon = Icon::Check, .tone = Tone::Plain, .reason = status.reason};
        }
        if (save.is_pinned && status.word.isEmpty()) {
            status.word = "pinned";
            status.icon = Icon::Pin;
        }
        return status;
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
inline QString describe_save(const Save& save) {
    QStringList lines = {qstr(save.name)};
    if (save.time) {
        lines << qstr(byte_text(save.bytes)) + ", " + qstr(time_text(*save.time));
    }
    if (const QString reason = SaveStatus::of(save).reason; !reason.isEmpty()) {
        lines << reason;
    }
    if (save.is_pinned) {
        lines << "Pinned";
    }
    return lines.join('\n');
}

}  // namespace ckptscope::ui
