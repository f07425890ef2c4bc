#pragma once

#include "ui/changes/runs_dialog.h"
#include "ui/overview/keep_rule.h"
#include "ui/session/changes.h"

// The dialogs that review one change to many runs. The paths are of runs that are open, or in an open folder.
namespace ckptscope::ui {

void review_pruning_of_runs(Session& session, const std::vector<std::string>& paths, KeepRule rule,
                            QWidget* parent);
void review_archiving_of_runs(Session& session, const std::vector<std::string>& paths, QWidget* parent);
void review_emptying_of_runs(Session& session, const std::vector<std::string>& paths, QWidget* parent);
void review_undo_in_runs(Session& session, const std::vector<ChangeName>& changes, QWidget* parent);

}  // namespace ckptscope::ui
