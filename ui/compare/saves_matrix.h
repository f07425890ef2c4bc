#pragma once

#include "ui/compare/save_column.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// A table with a column for each save. A table's columns are fixed, so other saves need a new one.
class SavesMatrix : public RowsTable {
    Q_OBJECT

public:
    /// One for each column. Null while the save is being compared.
    using Saves = std::vector<std::shared_ptr<const SaveColumn>>;

    struct Options {
        SaveColumn::Rows rows = SaveColumn::Rows::Layers;
        ChangeFigure figure = ChangeFigure::Relative;
        std::string search;
    };

    SavesMatrix(Session& session, const QStringList& titles);

    void show_saves(Saves saves, Options options);
    /// Only the totals are left.
    bool is_emptied_by_search() const;

Q_SIGNALS:
    /// The user has clicked a cell, or pressed Enter on it. `variable` may be empty.
    void cell_chosen(std::size_t save, const std::string& variable);

protected:
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                 const QModelIndex& index) const override;

private:
    struct Line {
        const SaveColumn::Entry* first = nullptr;
        /// One for each save. Null where the save has no such entry.
        std::vector<const SaveColumn::Entry*> entries;
    };

    void gather_lines();
    void sort_lines();
    void list();
    void open_cell(const QModelIndex& index);

    Saves saves_;
    Options options_;
    std::vector<Line> lines_;
    Range shades_;
    /// Column 0 keeps the model's order.
    int sort_by_ = 0;
    bool descending_ = false;
};

}  // namespace ckptscope::ui
