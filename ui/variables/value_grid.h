#pragma once

#include <QAbstractScrollArea>
#include <QString>

#include <vector>

#include "core/backend/backend.h"
#include "core/backend/references.h"
#include "core/model/tensor/plane.h"
#include "ui/session/session.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {

/// A window of a variable's values, as text.
struct GridCells {
    struct Value {
        QString text;
        /// The full value, or the reason why it cannot be read.
        QString exact;
        Tone tone = Tone::Plain;
    };

    /// Reads as much of the window as possible. A lost slice affects only its own cells.
    static GridCells read(const Backend& backend, const VariableRef& variable, const Plane& plane,
                          const Window& window, JobContext& job);

    /// Null outside the window.
    const Value* at(std::uint64_t row, std::uint64_t column) const {
        return window.contains(row, column)
                   ? &values[((row - window.top) * window.columns) + (column - window.left)]
                   : nullptr;
    }

    Window window;
    std::vector<Value> values;
    /// The checksum was skipped, because the piece is too large to check just for viewing.
    bool is_unchecked = false;
};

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

Q_SIGNALS:
    /// The current cell or its value changed.
    void current_changed();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* /*event*/) override { scroll_to(first_); }
    void showEvent(QShowEvent* /*event*/) override { scroll_to(first_); }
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
    /// The number of rows and columns that are fully visible.
    Position page() const;
    Window visible() const;
    Position position_at(const QPoint& point) const;
    void draw_value(QPainter& painter, Position cell) const;
    void scroll_to(Position first);
    void fetch();
    void copy_selection();

    Session* session_;
    VariableRef variable_;
    Plane plane_;
    Position first_;
    Position current_;
    Position anchor_;
    GridCells cells_;
    Window requested_;
    bool is_moving_bars_ = false;
    int unused_wheel_ = 0;
    JobSlot fetching_{session_->jobs()};
    JobSlot copying_{session_->jobs()};
};

}  // namespace ckptscope::ui
