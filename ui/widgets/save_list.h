#pragma once

#include <QString>

#include <vector>

#include "core/model/edit/draft.h"
#include "ui/session/save_status.h"

namespace ckptscope::ui {

class Session;

/// How a save is named to the user.
struct SaveTitle {
    /// Examples: "Step 8,000", or "ctr-ranker-v1, step 50,000" for a save of another run
    QString text;
    /// Examples: "last good", "NaN"
    QString note;
};

SaveTitle title_of_save(const Session& session, const CheckpointName& save);

/// A save or a standalone checkpoint that can be chosen.
struct ListedSave {
    CheckpointName checkpoint;
    /// The title of its run. Empty for a standalone checkpoint.
    QString run;
    /// Its name within the run.
    QString text;
    SaveStatus status;
};

/// The complete saves of every open run, the session's own first, and then the standalone checkpoints.
std::vector<ListedSave> list_saves(const Session& session);

}  // namespace ckptscope::ui
