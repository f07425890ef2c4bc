#pragma once

#include <QCoreApplication>

#include "core/model/run.h"
#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

/// How a save's state is shown wherever it appears. A sound save has no word.
struct SaveStatus {
    QString word;
    Mark mark = Mark::None;
    Tone tone = Tone::Muted;
    QString reason;

    static SaveStatus of(const Save& save) {
        if (save.damage) {
            return {.word = QCoreApplication::translate("SaveStatus", "damaged"),
                    .mark = Mark::Warning,
                    .tone = Tone::Warning,
                    .reason = shown(save.damage->summary())};
        }
        SaveStatus status{.reason = capitalised(shown(save.remark))};
        if (save.state != SaveState::Complete) {
            status.word = shown(name_of(save.state));
            status.mark = save.state == SaveState::Missing ? Mark::Ring : Mark::Warning;
            status.tone = save.state == SaveState::Missing ? Tone::Muted : Tone::Warning;
        }
        return status;
    }
};

/// Several lines, for a tooltip.
inline QString describe_save(const Save& save) {
    QStringList lines = {shown(save.name)};
    if (save.time) {
        lines << shown(byte_text(save.bytes)) + ", " + shown(time_text(*save.time));
    }
    if (const QString reason = SaveStatus::of(save).reason; !reason.isEmpty()) {
        lines << reason;
    }
    return lines.join('\n');
}

}  // namespace ckptscope::ui
