#pragma once

#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The current run's saves, then those set aside and pinned copies. Its selection is the session's
/// highlight, and selecting a single save opens it.
class SavesTable : public RowsTable {
public:
    explicit SavesTable(Session& session);

    /// Reloads the session's run, and shows each save's value of `series`, which may be null.
    void refresh(const ScalarSeries* series);

private:
    void take_selection();
    void follow_highlight();
    void fill_menu(QMenu* menu);

    /// The path of each row's save.
    std::vector<std::string> paths_;
    bool is_syncing_ = false;
};

}  // namespace ckptscope::ui
