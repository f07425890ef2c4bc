#pragma once

#include "core/backend/backend.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// What some tables hold for one key, a row each.
class KeyRows : public QWidget {
    Q_OBJECT

public:
    /// Each with what to call it.
    using Tables = std::vector<std::pair<QString, TableRef>>;

    KeyRows(Session& session, const QString& name);

    void look_up(std::int64_t key, Tables tables);
    void show_note(const QString& note);

private:
    BackendPtr backend_;
    RowsModel* rows_;
    TableView* table_;
    JobSlot looking_;
};

/// A key is a name and no amount, so its digits are not grouped.
inline Cell key_cell(std::int64_t key) {
    return {.text = QString::number(key)};
}

}  // namespace ckptscope::ui
