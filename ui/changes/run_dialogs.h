#pragma once

#include "ui/changes/plan_dialog.h"

// The dialogs that review a change to a run's list of saves. Each is open when it is returned.
namespace ckptscope::ui {

/// Starts with the save at `path` ticked, among the saves of the session's run.
PlanDialog* review_removal(Session& session, const std::string& path, QWidget* parent);
/// Prunes the session's run.
PlanDialog* review_pruning(Session& session, QWidget* parent);
PlanDialog* review_resume(Session& session, const std::string& path, QWidget* parent);
PlanDialog* review_pin(Session& session, const std::string& path, bool on, QWidget* parent);
PlanDialog* review_undo(Session& session, const std::string& folder, std::optional<std::uint64_t> change,
                        QWidget* parent);
/// Lists the trash of the open run or checkpoint, and offers to undo a change or to empty the trash.
PlanDialog* review_trash(Session& session, QWidget* parent);

}  // namespace ckptscope::ui
