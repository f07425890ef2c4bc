#pragma once

#include "core/backend/backend.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// Shows one key's entry in several tables, one row per table.
class KeyRows : public RowsTable {
public:
    /// Each table with its title.
    using Tables = std::vector<std::pair<QString, TableRef>>;

    KeyRows(Session& session, const QString& name);

    void look_up(std::int64_t key, Tables tables);
    void show_note(const QString& note);

private:
    BackendPtr backend_;
    JobSlot looking_;
};

/// A key is an id, not a quantity, so it has no thousands separators.
inline Cell key_cell(std::int64_t key) {
    return {.text = QString::number(key), .exported = Exported::of_literal(QString::number(key))};
}

}  // namespace ckptscope::ui
