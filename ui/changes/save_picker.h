#pragma once

#include <set>

#include "ui/changes/plan_dialog.h"
#include "ui/session/save_status.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The run's saves, including those set aside, each with a check box. A tick makes the dialog plan again.
class SavePicker final : public RowsTable {
public:
    /// It starts with the save at `path` ticked.
    SavePicker(Session& session, const std::string& path, const QString& name, PlanDialog* dialog);

    /// Returns the ticked paths. Throws if there are none.
    std::vector<std::string> require_ticked() const;

private:
    void add(const Save& save, const SaveStatus& status, const QString& note);

    std::set<std::string> ticked_;
    std::vector<std::string> paths_;
    std::vector<std::vector<Cell>> cells_;
};

}  // namespace ckptscope::ui
