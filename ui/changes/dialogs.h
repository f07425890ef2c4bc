#pragma once

#include "ui/changes/plan_dialog.h"

// The dialogs that review a change before it is made. Each is open when it is returned.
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

/// Reviews a draft: as a restore if it has restorations, otherwise as "Save as".
PlanDialog* review_draft(Session& session, Draft draft, QWidget* parent);

/// Shows a graph before and after the save pass, and writes the result to a new file.
PlanDialog* review_save_pass(Session& session, const std::string& graph, QWidget* parent);

/// Starts with the save at `path` ticked. An empty path selects the whole open run or checkpoint.
PlanDialog* review_archiving(Session& session, const std::string& path, QWidget* parent);
/// Like `review_archiving`, but extracts from the open archive.
PlanDialog* review_extraction(Session& session, const std::string& path, QWidget* parent);

class PathField;

/// The "Archive first" option of the dialogs that delete saves.
class ArchiveFirst final : public QWidget {
public:
    ArchiveFirst(const Session& session, PlanDialog* dialog);

    /// The archive's path. Empty unless the option is ticked.
    std::optional<std::string> path() const;

private:
    QCheckBox* wanted_;
    PathField* field_;
};

}  // namespace ckptscope::ui
