#pragma once

#include <QAbstractScrollArea>

#include "ui/session/session.h"
#include "ui/variables/grid_cells.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {

/// A grid of the values of a plane of any size. Only the visible part is read. QTableView cannot do this: it
/// counts rows in an int, and keeps data for each row.
class ValueGrid : public QAbstractScrollArea {
    Q_OBJECT

public:
    struct Position {
        std::uint64_t row = 0;
        std::uint64_t column = 0;

        bool operator==(const Position&) const = default;
    };

    explicit ValueGrid(Session& session);

    /// Stays at the same cell if the plane's size is unchanged, so that the user can step through saves.
    void show_plane(VariableRef variable, const Plane& plane);
    void go_to(Position cell, bool extends_selection = false);

    Position current() const { return current_; }
    Window selection() const;
    /// Null until it has been read.
    const GridCells::Value* value_at(Position cell) const { return cells_.at(cell.row, cell.column); }
    bool is_unchecked() const { return cells_.is_unchecked; }
    QRect rect_of(Position cell) const;
    /// The tooltip text for a point of the viewport.
    QString describe(const QPoint& at) const;

Q_SIGNALS:
    /// The current cell or its value changed.
    void current_changed();
    /// The user has moved to a cell.
    void picked(std::uint64_t row, std::uint64_t column);

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* /*event*/) override { fit_to_size(); }
    void showEvent(QShowEvent* /*event*/) override { fit_to_size(); }
    void scrollContentsBy(int dx, int dy) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    QString empty_note() const;
    QSize cell_size() const;
    int gutter() const;
    int token_width() const { return labels_.vocabulary ? px(96) : 0; }
    void take_labels();
    void pick(Position cell, bool extends_selection);
    /// The number of rows and columns that are fully visible.
    Position page() const;
    Window visible() const;
    Position position_at(const QPoint& point) const;
    void draw_row_header(QPainter& painter, std::uint64_t row, const TextStyle& style) const;
    void draw_value(QPainter& painter, Position cell) const;
    void scroll_to(Position first);
    void fit_to_size();
    void fetch();
    void copy_selection();

    Session* session_;
    VariableRef variable_;
    Plane plane_;
    RowLabels labels_;
    Position first_;
    Position current_;
    Position anchor_;
    GridCells cells_;
    Window requested_;
    /// It went to a cell while it was hidden, and so did not have its true size.
    bool must_reveal_ = false;
    bool is_moving_bars_ = false;
    int unused_wheel_ = 0;
    JobSlot fetching_{session_->jobs()};
    JobSlot copying_{session_->jobs()};
};

}  // namespace ckptscope::ui
