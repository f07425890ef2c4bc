#pragma once

#include "ui/restore/restore_choices.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

class RowsMenu;
class SaveChooser;

/// A row for each variable that is restored, the refused ones first. The current row has drop-downs for its
/// source and its rows, which change all selected rows.
class RestoreTable final : public TableView {
public:
    /// `choices` must outlive it.
    RestoreTable(Session& session, RestoreChoices& choices, const std::string& base_path);

    /// Selects its row alone, and opens the drop-down of its rows.
    void ask_for_rows(Restorables::Item item);

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void scrollContentsBy(int dx, int dy) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    class Model;
    class Delegate;

    Items selected_items() const;
    void follow_choices();
    Items items_at(const QModelIndexList& rows) const;
    void place_editors();
    void share_width();

    RestoreChoices* choices_;
    Model* rows_;
    SaveChooser* from_;
    QComboBox* rows_box_;
    RowsMenu* rows_menu_;
};

}  // namespace ckptscope::ui
