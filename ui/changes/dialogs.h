#pragma once

#include "ui/changes/plan_dialog.h"
#include "ui/session/known_run.h"

// The dialogs that review a change before it is made. Each is open when it is returned.
namespace ckptscope::ui {

/// Starts with the saves at these paths ticked.
PlanDialog* review_removal(Session& session, const KnownRun& known, const std::vector<std::string>& saves,
                           QWidget* parent);
/// Prunes the session's run.
PlanDialog* review_pruning(Session& session, QWidget* parent);
/// What rolling back does in this run, as opposed to restoring.
QString roll_back_summary(const Run& run);
/// Rolls back to a save. Given a run's own path, it repairs the run's state file.
PlanDialog* review_resume(Session& session, const std::string& path, QWidget* parent);
PlanDialog* review_pin(Session& session, const std::string& path, bool on, QWidget* parent);
PlanDialog* review_undo(Session& session, const std::string& folder, std::optional<std::uint64_t> change,
                        QWidget* parent);
/// Lists the trash of the open run or checkpoint, and offers to undo a change or to empty the trash.
PlanDialog* review_trash(Session& session, QWidget* parent);

/// Reviews a draft: as a restore if it has restorations, otherwise as "Save as".
PlanDialog* review_draft(Session& session, Draft draft, QWidget* parent);

/// Shows a graph before and after the save pass, and writes the result to a new file.
PlanDialog* review_save_pass(Session& session, const std::string& graph, QWidget* parent);

/// Starts with the saves at these paths ticked, or else with the whole run or checkpoint.
PlanDialog* review_archiving(Session& session, const KnownRun& known, const std::vector<std::string>& saves,
                             QWidget* parent);
/// Extracts the save at `path` from the open archive. An empty path selects the whole archive.
PlanDialog* review_extraction(Session& session, const std::string& path, QWidget* parent);

class PathField;

/// The "Archive first" option of the dialogs that delete saves.
class ArchiveFirst final : public QWidget {
public:
    ArchiveFirst(const std::string& run, PlanDialog* dialog);

    /// The archive's path. Empty unless the option is ticked.
    std::optional<std::string> path() const;

private:
    QCheckBox* wanted_;
    PathField* field_;
};

}  // namespace ckptscope::ui
