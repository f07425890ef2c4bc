#pragma once

#include "ui/changes/plan_dialog.h"

// Packing and unpacking archives. Each dialog is open when it is returned.
namespace ckptscope::ui {

class PathField;

/// Starts with the save at `path` ticked. An empty path selects the whole open run or checkpoint.
PlanDialog* review_archiving(Session& session, const std::string& path, QWidget* parent);
/// Like `review_archiving`, but extracts from the open archive.
PlanDialog* review_extraction(Session& session, const std::string& path, QWidget* parent);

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
