#pragma once

#include <QTreeView>

#include <functional>
#include <unordered_set>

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
    /// Makes a row current without emitting `chosen`. Other selected rows stay so if it is one of them.
    void select_index(const QModelIndex& index);
    /// Like `select_index`, but no other row stays selected.
    void select_only(const QModelIndex& index);
    /// Selects a row alone, as a click would.
    void choose(const QModelIndex& index);
    /// Takes the keyboard, and chooses the first row unless one is selected.
    void focus_a_row();
    /// Turns on Ctrl, Shift and Ctrl+A. When the model is reset, several selected rows are found again by
    /// `CellModel::key`. A single row is left for the owner to select again.
    void allow_multiple_selection();
    /// The first cell of each selected row, from the top down.
    const QModelIndexList& selected_rows() const { return selected_; }
    void selectAll() override;
    /// Adds all that the context menu has.
    void fill_menu(QMenu& menu);
    /// Shows which column the rows are sorted by.
    void show_sort_order(int column, Qt::SortOrder order);

Q_SIGNALS:
    /// The user has moved to a row.
    void chosen(const QModelIndex& index);
    /// `selected_rows()` has changed, by the user's doing or the program's.
    void selected_rows_changed();
    /// The user has pressed Space or clicked a tick box. `rows` are the selected rows that have a box. The
    /// model keeps the ticks.
    void ticks_wanted(const QModelIndexList& rows, bool on);
    /// The user has pressed Del. `index` is the current row, and others may be selected too.
    void deletion_wanted(const QModelIndex& index);
    /// Emitted before the context menu is shown, so that receivers can add actions.
    void filling_menu(QMenu* menu);

protected:
    Session& session() const { return *session_; }
    /// Ticks the selected rows, or unticks them if all are ticked.
    void toggle_ticks();

    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    QItemSelectionModel::SelectionFlags selectionCommand(const QModelIndex& index,
                                                         const QEvent* event) const override;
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
    /// The selected rows, or else the current one.
    QModelIndexList rows_to_act_on() const;
    void drop_lesser_columns();
    void copy_rows() const;
    void copy_names() const;
    void list_selected();
    void select_rows(const QModelIndexList& rows);
    void select_again();

    Session* session_;
    CellModel* cells_;
    QString empty_note_;
    QModelIndexList selected_;
    QSet<QModelIndex> selected_set_;
    /// The keys of the selected rows while there are several, and the key of the current row.
    std::unordered_set<std::string> selected_keys_;
    std::string current_key_;
    /// The last press was on the tick box of a selected row, which must not change the selection.
    bool is_box_pressed_ = false;
    bool is_selecting_ = false;
    bool is_choosing_ = false;
    bool is_selecting_again_ = false;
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
    /// The numbers of the selected rows, in ascending order.
    std::vector<std::size_t> selected_row_numbers() const;

Q_SIGNALS:
    /// The user has moved to a row.
    void row_chosen(std::size_t row);

private:
    class Model;
};

}  // namespace ckptscope::ui
