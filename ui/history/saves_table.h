#pragma once

#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The current run's saves, then those set aside and pinned copies. Selecting a save opens it.
class SavesTable : public RowsTable {
public:
    explicit SavesTable(Session& session);

    /// Reloads the session's run, and shows each save's value of `series`, which may be null.
    void refresh(const ScalarSeries* series);

private:
    void fill_menu(QMenu* menu);
};

}  // namespace ckptscope::ui
