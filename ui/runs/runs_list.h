#pragma once

#include <QTreeView>

#include "ui/runs/runs_model.h"
#include "ui/session/highlight.h"

namespace ckptscope::ui {

/// The open folders and runs, with their saves. Moving to a save opens it.
///
/// The selection is the session's `Highlight`. The list handles keys and clicks itself, and keeps its place
/// by keys, because its rows are made anew several times a second while a folder is read.
class RunsList : public QTreeView {
    Q_OBJECT

public:
    explicit RunsList(Session& session);

    void set_filter(const QString& text);
    bool has_row_for(const std::string& run) const {
        return rows_->row_of({.kind = RunsModel::Kind::Run, .run = run}) >= 0;
    }
    /// Takes the focus, and puts the cursor on the first match if it is on no row.
    void enter();

    QModelIndex indexAt(const QPoint& point) const override;
    void scrollTo(const QModelIndex& index, ScrollHint hint = EnsureVisible) override;
    void selectAll() override;

Q_SIGNALS:
    /// The session's runs have changed, and the rows have followed.
    void updated();
    /// The user has typed this on the list.
    void filter_typed(const QString& text);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;
    void focusInEvent(QFocusEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* /*event*/) override {}
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void update_rows();
    void restore_place();
    void follow_highlight();
    void mirror_highlight();
    bool is_highlighted(int row) const;
    bool is_shown(const RunsModel::Row& row) const;
    int row_height() const;
    int top_row() const;
    /// The headers that cover the first rows, from the top down.
    std::vector<int> stuck_rows() const;
    int cursor_row() const { return currentIndex().row(); }
    void put_cursor(int row);

    void set_highlight(Highlight::Paths paths);
    void go_to(int row, Qt::KeyboardModifiers modifiers);
    void select_only(int row);
    void toggle(int row);
    void select_range(int from, int to, bool keeps_others);
    void activate(int row);
    void fold(bool expands);
    /// The row that a key moves the cursor to, or -1 if it is not such a key.
    int row_for_key(int key) const;

    Session* session_;
    Highlight* highlight_;
    RunsModel* rows_;
    /// The path of the save that the window shows.
    std::string shown_save_;
    RunsModel::Key cursor_;
    /// Where a range starts.
    RunsModel::Key anchor_;
    RunsModel::Key top_;
    bool is_restoring_ = false;
    bool is_highlighting_ = false;
};

/// The sidebar: the filter, the list, and the strip of actions for several saves or runs.
QWidget* runs_pane(Session& session);

}  // namespace ckptscope::ui
