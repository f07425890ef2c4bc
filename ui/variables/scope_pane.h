#pragma once

#include "ui/variables/variables_model.h"
#include "ui/widgets/figure_row.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The selected scope's totals, and those of each of its parts.
class ScopePane : public QWidget {
    Q_OBJECT

public:
    /// `model` must outlive the pane.
    ScopePane(Session& session, VariablesModel& model);

    /// `node` is a scope of the model's tree. The pane empties itself when that tree is replaced.
    void show_scope(std::size_t node);

Q_SIGNALS:
    void node_wanted(std::size_t node);

protected:
    void showEvent(QShowEvent* /*event*/) override { show_totals(); }

private:
    void show_totals();
    std::vector<Cell> part_row(std::size_t row) const;

    const VariablesModel* model_;
    /// 0 if no scope is shown.
    std::size_t node_ = 0;
    std::uint64_t most_parameters_ = 0;
    Label* title_ = named("Scope", new Label({.type = Type::PaneTitle}));
    Label* subtitle_ = caption();
    FigureRow* sizes_;
    RowsTable* parts_;
    FigureRow* statistics_ = statistics_row();
    Label* remark_ = named("Remark", new Label);
};

}  // namespace ckptscope::ui
