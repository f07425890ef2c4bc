#pragma once

#include <QMenu>

#include "ui/session/changes.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// Adds the context menu actions for one save of the session's run.
inline void add_save_actions(QMenu& menu, const Session& session, const Save& save) {
    Changes* changes = &session.changes();
    const auto add = [&](const QString& title, bool applies, const std::function<void()>& action) {
        menu.addAction(title, changes, action)->setEnabled(applies && session.can_change());
    };
    const std::string path = save.path;
    if (session.location_of(path).is_archived()) {
        menu.addAction("E&xtract…", changes, [=] { Q_EMIT changes->extraction_wanted(path); })
            ->setEnabled(save.state != SaveState::Missing);
        return;
    }
    add("&Resume from this save…", save.state == SaveState::Complete,
        [=] { Q_EMIT changes->resume_wanted(path); });
    add("P&in…", save.state != SaveState::Missing, [=] { Q_EMIT changes->pin_wanted(path, true); });
    add("&Unpin…", save.is_pinned, [=] { Q_EMIT changes->pin_wanted(path, false); });
    add("&Archive…", save.state != SaveState::Missing, [=] { Q_EMIT changes->archiving_wanted(path); });
    add("&Delete…", true, [=] { Q_EMIT changes->removal_wanted(path); });
}

}  // namespace ckptscope::ui
