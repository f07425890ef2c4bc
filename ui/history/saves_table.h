#pragma once

#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The present run's saves, and then those that are shelved. Moving to one opens it.
class SavesTable : public QWidget {
    Q_OBJECT

public:
    explicit SavesTable(Session& session);

    /// Takes the session's run as it is now, with each save's value of this series, which may be null.
    void refresh(const ScalarSeries* series);

private:
    void fill_menu(QMenu* menu);

    Session* session_;
    RowsModel* rows_;
    TableView* table_;
};

}  // namespace ckptscope::ui
