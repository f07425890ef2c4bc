#pragma once

#include <QTreeView>

#include <functional>

#include "ui/session/session.h"
#include "ui/widgets/cell_model.h"

class QMenu;

namespace ckptscope::ui {

/// Every table and tree of the window: the same look, keys, copying and export.
class TableView : public QTreeView {
    Q_OBJECT

public:
    TableView(Session& session, CellModel* model, const QString& name);

    /// Lets sentences wrap over a few lines, for text that must not be elided.
    void wrap_sentences();
    void set_title(int column, const QString& title) { cells_->set_title(column, title); }
    /// What to say while there are no rows.
    void set_empty_note(const QString& note);
    /// Makes a row current without emitting `chosen`.
    void select_index(const QModelIndex& index);
    /// Shows which column the rows are sorted by.
    void show_sort_order(int column, Qt::SortOrder order);

Q_SIGNALS:
    /// The user has moved to a row.
    void chosen(const QModelIndex& index);
    /// The user has clicked a row's tick box, or pressed Space on it. The model keeps the ticks.
    void tick_toggled(const QModelIndex& index);
    /// The user has pressed Del on a row.
    void deletion_wanted(const QModelIndex& index);
    /// Emitted before the context menu is shown, so that receivers can add actions.
    void filling_menu(QMenu* menu);

protected:
    Session& session() const { return *session_; }

    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                 const QModelIndex& index) const override;
    void drawBranches(QPainter* painter, const QRect& rect, const QModelIndex& index) const override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void copy_row() const;
    void toggle_tick(const QModelIndex& index);

    Session* session_;
    CellModel* cells_;
    QString empty_note_;
    bool is_selecting_ = false;
};

/// A flat table whose rows come from a function.
class RowsTable : public TableView {
    Q_OBJECT

public:
    using RowAt = std::function<std::vector<Cell>(std::size_t row)>;

    RowsTable(Session& session, const QString& name, std::vector<Column> columns);

    /// `row_at` must own the data that it uses.
    void set_rows(std::size_t count, RowAt row_at);
    void set_rows(std::vector<std::vector<Cell>> cells);
    /// Makes a row current without emitting `row_chosen`. A row past the end clears the selection.
    void select_row(std::integral auto row) { select_index(model()->index(static_cast<int>(row), 0)); }

Q_SIGNALS:
    /// The user has moved to a row.
    void row_chosen(std::size_t row);

private:
    class Model;
};

}  // namespace ckptscope::ui
