#pragma once

#include "ui/changes/path_field.h"

// Packing and unpacking archives. Each dialog is open when it is returned.
namespace ckptscope::ui {

/// Starts with the save at `path` ticked, or with no path, with all of the session's place.
PlanDialog* review_archiving(Session& session, const std::string& path, QWidget* parent);
/// The same for a place that lies in an archive.
PlanDialog* review_extraction(Session& session, const std::string& path, QWidget* parent);

/// The choice to archive what a dialog deletes from the session's run.
class ArchiveFirst final : public QWidget {
    Q_OBJECT

public:
    ArchiveFirst(const Session& session, PlanDialog* dialog);

    /// Nothing unless archiving has been chosen.
    std::optional<std::string> path() const {
        return wanted_->isChecked() ? std::optional(place_->path()) : std::nullopt;
    }

private:
    QCheckBox* wanted_;
    PathField* place_;
};

}  // namespace ckptscope::ui
