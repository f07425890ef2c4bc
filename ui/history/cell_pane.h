#pragma once

#include "ui/history/drift_map.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// What happened in the chosen cell of the drift map, tensor by tensor, and what can be done about it.
class CellPane : public QWidget {
    Q_OBJECT

public:
    explicit CellPane(Session& session);

    void show_cell(DriftCell cell);
    /// Asks to compare the cell's two saves, at the highlighted tensor or else the first.
    void compare();
    std::vector<const DriftRow*> selected_tensors() const;
    RowsTable& table() const { return *table_; }

Q_SIGNALS:
    /// `earlier` and `later` are names of the run's saves.
    void pair_chosen(const std::string& earlier, const std::string& later, const std::string& variable);

private:
    void list_tensors();
    /// The selected tensors, or else the map's selected variables, or else the cell's row.
    std::vector<const DriftRow*> highlighted() const;
    void show_source();
    /// The newest save before the cell's in which the highlighted rows are intact. May be null.
    const Save* source() const;
    void restore();

    Session* session_;
    DriftCell cell_;
    /// The cell's variables, worst first.
    std::vector<const DriftRow*> tensors_;
    Label* title_ = named("Cell", heading());
    QLabel* summary_ = named("Change in the cell", paragraph());
    RowsTable* table_;
    QPushButton* compare_ = side_button("Compare");
    QPushButton* restore_ = side_button({});
};

}  // namespace ckptscope::ui
