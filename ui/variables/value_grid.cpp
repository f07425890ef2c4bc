#include "ui/variables/value_grid.h"

#include <QKeyEvent>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QToolTip>

#include <algorithm>
#include <cmath>

#include "ui/session/open_vocabulary.h"
#include "ui/style/painting.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

/// A scroll bar's range is an int, so on a longer axis each step covers many cells.
std::uint64_t cells_per_step(std::uint64_t length) {
    return (length >> 30U) + 1;
}

std::uint64_t moved(std::uint64_t from, std::int64_t distance) {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(static_cast<std::int64_t>(from) + distance, 0));
}

/// Scrolls a bar to `first`, clamped so that the last page is full. Returns the clamped value.
std::uint64_t place_bar(QScrollBar* bar, std::uint64_t first, std::uint64_t page, std::uint64_t length) {
    const std::uint64_t last_first = length - std::min(length, page);
    const std::uint64_t step = cells_per_step(length);
    first = std::min(first, last_first);
    bar->setRange(0, static_cast<int>((last_first + step - 1) / step));
    bar->setPageStep(static_cast<int>(page));
    bar->setValue(static_cast<int>((first + step - 1) / step));
    return first;
}

}  // namespace

ValueGrid::ValueGrid(Session& session) : session_(&session) {
    setAccessibleName("Values");
    setFrameShape(QFrame::NoFrame);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &ValueGrid::take_labels);
}

void ValueGrid::take_labels() {
    labels_ = plane_.row_axis == 0U ? RowLabels::of(*session_, variable_.get()) : RowLabels();
    scroll_to(first_);
}

void ValueGrid::show_plane(VariableRef variable, const Plane& plane) {
    if (plane.rows() != plane_.rows() || plane.columns() != plane_.columns()) {
        first_ = current_ = anchor_ = {};
    }
    variable_ = std::move(variable);
    plane_ = plane;
    cells_ = {};
    requested_ = {};
    fetching_.drop();
    take_labels();
    Q_EMIT current_changed();
}

QString ValueGrid::empty_note() const {
    if (!variable_) {
        return "Select a variable to see its values.";
    }
    if (variable_->dtype == DType::Opaque) {
        return "These values are opaque: only the framework can decode them.";
    }
    return variable_->count() == 0 ? "This variable has no elements." : QString();
}

QSize ValueGrid::cell_size() const {
    const DTypeKind kind = variable_ ? kind_of(variable_->dtype) : DTypeKind::Float;
    const bool is_long = kind == DTypeKind::Complex || kind == DTypeKind::String ||
                         (kind != DTypeKind::Float && width_of(variable_->dtype) == 8);
    const int room = viewport()->width() - gutter() - px(8);
    const int least = kind == DTypeKind::Float || !is_long ? px(84) : px(168);
    // Widen the columns so that the last visible one is not cut. A single text column fills the width.
    const auto across = static_cast<std::uint64_t>(std::max(1, room / least));
    const bool fills = plane_.columns() >= across || kind == DTypeKind::String;
    return {
        std::max(least,
                 fills ? room / static_cast<int>(std::clamp<std::uint64_t>(plane_.columns(), 1, across)) : 0),
        px(24)};
}

int ValueGrid::gutter() const {
    return px(28) + token_width() + text_width(QString::number(plane_.rows()), {.type = Type::Small});
}

ValueGrid::Position ValueGrid::page() const {
    const QSize cell = cell_size();
    return {
        .row = static_cast<std::uint64_t>(std::max(1, (viewport()->height() / cell.height()) - 1)),
        .column = static_cast<std::uint64_t>(std::max(1, (viewport()->width() - gutter()) / cell.width()))};
}

Window ValueGrid::visible() const {
    return {.top = first_.row,
            .left = first_.column,
            .rows = std::min(page().row + 1, plane_.rows() - first_.row),
            .columns = std::min(page().column, plane_.columns() - first_.column)};
}

Window ValueGrid::selection() const {
    const auto [top, bottom] = std::minmax(anchor_.row, current_.row);
    const auto [left, right] = std::minmax(anchor_.column, current_.column);
    return {.top = top, .left = left, .rows = bottom - top + 1, .columns = right - left + 1};
}

QRect ValueGrid::rect_of(Position cell) const {
    const QSize size = cell_size();
    return {QPoint(gutter() + (static_cast<int>(cell.column - first_.column) * size.width()),
                   static_cast<int>(cell.row - first_.row + 1) * size.height()),
            size};
}

ValueGrid::Position ValueGrid::position_at(const QPoint& point) const {
    const QSize size = cell_size();
    return {.row = moved(first_.row, (point.y() / size.height()) - 1),
            .column = moved(first_.column, (point.x() - gutter()) / size.width())};
}

void ValueGrid::go_to(Position cell, bool extends_selection) {
    if (!empty_note().isEmpty()) {
        return;
    }
    current_ = {.row = std::min(cell.row, plane_.rows() - 1),
                .column = std::min(cell.column, plane_.columns() - 1)};
    anchor_ = extends_selection ? anchor_ : current_;
    must_reveal_ = must_reveal_ || !isVisible();
    const auto revealing = [](std::uint64_t first, std::uint64_t page, std::uint64_t wanted) {
        return std::clamp(first, wanted - std::min(wanted, page - 1), wanted);
    };
    scroll_to({.row = revealing(first_.row, page().row, current_.row),
               .column = revealing(first_.column, page().column, current_.column)});
    Q_EMIT current_changed();
}

void ValueGrid::fit_to_size() {
    scroll_to(first_);
    if (must_reveal_) {
        go_to(current_, true);
    }
}

void ValueGrid::pick(Position cell, bool extends_selection) {
    go_to(cell, extends_selection);
    if (empty_note().isEmpty()) {
        Q_EMIT picked(current_.row, current_.column);
    }
}

void ValueGrid::scroll_to(Position first) {
    const QScopedValueRollback moving(is_moving_bars_, true);
    const bool has_cells = empty_note().isEmpty();
    first_ = {.row = place_bar(verticalScrollBar(), first.row, page().row, has_cells ? plane_.rows() : 0),
              .column = place_bar(horizontalScrollBar(), first.column, page().column,
                                  has_cells ? plane_.columns() : 0)};
    viewport()->update();
    if (has_cells && isVisible() && !requested_.contains(visible())) {
        fetch();
    }
}

void ValueGrid::fetch() {
    // A page to each side, so that scrolling rarely shows a blank.
    const Position margin = page();
    requested_ = {.top = first_.row - std::min(first_.row, margin.row),
                  .left = first_.column - std::min(first_.column, margin.column)};
    requested_.rows = std::min((3 * margin.row) + 1, plane_.rows() - requested_.top);
    requested_.columns = std::min(3 * margin.column, plane_.columns() - requested_.left);
    fetching_.start(
        "Reading values", session_->backend_call(GridCells::read, variable_, plane_, requested_),
        [this](GridCells cells) {
            cells_ = std::move(cells);
            if (std::ranges::count(cells_.values, Tone::Warning, &GridCells::Value::tone) > 0 &&
                !has_errors(session_->health().findings)) {
                session_->explain_failure();
            }
            viewport()->update();
            Q_EMIT current_changed();
        },
        [this](const Error& error) {
            requested_ = {};
            session_->report(error);
        });
}

void ValueGrid::copy_selection() {
    constexpr std::uint64_t kMostCopied = 1'000'000;
    if (!empty_note().isEmpty()) {
        return;
    }
    if (selection().rows * selection().columns > kMostCopied) {
        session_->report(
            bad_request("the selection has more than a million values", "Export the variable instead."));
        return;
    }
    copying_.start(
        "Copying values",
        [backend = session_->backend(), variable = variable_, plane = plane_,
         window = selection()](JobContext& job) {
            QString text;
            for (std::uint64_t count = 0; const GridCells::Value& value :
                                          GridCells::read(*backend, variable, plane, window, job).values) {
                text += (value.tone == Tone::Warning ? value.text : value.exact) +
                        (++count % window.columns == 0 ? '\n' : '\t');
            }
            return text.chopped(1);
        },
        copy_to_clipboard, session_->reporter());
}

void ValueGrid::paintEvent(QPaintEvent* /*event*/) {
    must_reveal_ = false;
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme().surface);
    if (const QString note = empty_note(); !note.isEmpty()) {
        draw_empty_note(painter, viewport()->rect(), note);
        return;
    }
    const Window window = visible();
    const int height = cell_size().height();
    const auto index_style = [](bool is_current) {
        return TextStyle{
            .type = Type::Small, .tone = is_current ? Tone::Plain : Tone::Muted, .strong = is_current};
    };
    painter.fillRect(0, 0, viewport()->width(), height, theme().over_surface(theme().window, 0.7F));
    painter.fillRect(0, 0, viewport()->width(), 1, theme().line);
    painter.fillRect(0, height - 1, viewport()->width(), 1, theme().line);
    for (Position cell{.row = window.top}; cell.row < window.top + window.rows; ++cell.row) {
        for (cell.column = window.left; cell.column < window.left + window.columns; ++cell.column) {
            const QRect rect = rect_of(cell);
            const QRect room = rect.adjusted(px(4), 0, -px(8), 0);
            if (cell.row == window.top && plane_.column_axis) {
                draw_figure(painter, room.translated(0, -height), QString::number(cell.column),
                            index_style(cell.column == current_.column));
            }
            if (cell.column == window.left && plane_.row_axis) {
                draw_row_header(painter, cell.row, index_style(cell.row == current_.row));
            }
            draw_value(painter, cell);
        }
    }
    if (hasFocus() && window.contains(current_.row, current_.column)) {
        painter.setPen(theme().accent);
        painter.drawRect(rect_of(current_).adjusted(0, 0, -1, -1));
    }
}

void ValueGrid::draw_row_header(QPainter& painter, std::uint64_t row, const TextStyle& style) const {
    const QRect cell = rect_of({.row = row, .column = first_.column});
    const int end = gutter() - token_width();
    draw_figure(painter, {0, cell.top(), end - px(8), cell.height()}, QString::number(row), style);
    draw_text(painter, {end, cell.top(), token_width() - px(4), cell.height()},
              labels_.token(static_cast<std::int64_t>(row)), {.strong = style.strong});
}

QString ValueGrid::describe(const QPoint& at) const {
    const Position cell = position_at(at);
    if (!empty_note().isEmpty() || at.y() < cell_size().height() || cell.row >= plane_.rows()) {
        return {};
    }
    if (at.x() < gutter()) {
        return labels_.title(static_cast<std::int64_t>(cell.row));
    }
    const GridCells::Value* value = value_at(cell);
    const Window one{.top = cell.row, .left = cell.column, .rows = 1, .columns = 1};
    return value != nullptr && visible().contains(one)
               ? place_text(plane_, one, labels_) + "\n" + value->exact
               : QString();
}

bool ValueGrid::viewportEvent(QEvent* event) {
    if (const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr) {
        QToolTip::showText(help->globalPos(), plain_tooltip(describe(help->pos())), this);
        return true;
    }
    return QAbstractScrollArea::viewportEvent(event);
}

void ValueGrid::draw_value(QPainter& painter, Position cell) const {
    const QRect rect = rect_of(cell);
    const QRect room = rect.adjusted(px(4), 0, -px(8), 0);
    const GridCells::Value* value = value_at(cell);
    if (selection().contains(cell.row, cell.column)) {
        painter.fillRect(rect, theme().selection);
    } else if (value != nullptr && (value->tone == Tone::NotFinite || value->tone == Tone::Warning)) {
        painter.fillRect(rect, theme().wash(value->tone));
    }
    if (value != nullptr && variable_->dtype == DType::String) {
        draw_text(painter, room, value->text, {.tone = value->tone});
    } else if (value != nullptr) {
        draw_figure(painter, room, value->text, {.tone = value->tone});
    }
}

void ValueGrid::scrollContentsBy(int dx, int dy) {
    const auto shown_by = [](const QScrollBar* bar, std::uint64_t length) {
        return static_cast<std::uint64_t>(bar->value()) * cells_per_step(length);
    };
    if (!is_moving_bars_) {
        scroll_to({.row = dy == 0 ? first_.row : shown_by(verticalScrollBar(), plane_.rows()),
                   .column = dx == 0 ? first_.column : shown_by(horizontalScrollBar(), plane_.columns())});
    }
}

void ValueGrid::wheelEvent(QWheelEvent* event) {
    constexpr int kUnitsPerCell = 40;
    const QPoint turn = event->angleDelta();
    const bool sideways = std::abs(turn.x()) > std::abs(turn.y());
    unused_wheel_ += sideways ? turn.x() : turn.y();
    const int cells = -unused_wheel_ / kUnitsPerCell;
    unused_wheel_ %= kUnitsPerCell;
    const bool across = sideways || event->modifiers().testFlag(Qt::ShiftModifier);
    scroll_to(
        {.row = moved(first_.row, across ? 0 : cells), .column = moved(first_.column, across ? cells : 0)});
}

void ValueGrid::keyPressEvent(QKeyEvent* event) {
    const bool far = event->modifiers().testFlag(Qt::ControlModifier);
    const auto page_rows = static_cast<std::int64_t>(page().row);
    Position to = current_;
    switch (event->key()) {
        case Qt::Key_Up: to.row = far ? 0 : moved(to.row, -1); break;
        case Qt::Key_Down: to.row = far ? plane_.rows() : to.row + 1; break;
        case Qt::Key_Left: to.column = far ? 0 : moved(to.column, -1); break;
        case Qt::Key_Right: to.column = far ? plane_.columns() : to.column + 1; break;
        case Qt::Key_PageUp: to.row = moved(to.row, -page_rows); break;
        case Qt::Key_PageDown: to.row = moved(to.row, page_rows); break;
        case Qt::Key_Home: to = {.row = far ? 0 : to.row}; break;
        case Qt::Key_End: to = {.row = far ? plane_.rows() : to.row, .column = plane_.columns()}; break;
        default: event->matches(QKeySequence::Copy) ? copy_selection() : event->ignore(); return;
    }
    pick(to, event->modifiers().testFlag(Qt::ShiftModifier));
}

void ValueGrid::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton) {
        pick(position_at(event->pos()), event->modifiers().testFlag(Qt::ShiftModifier));
    }
}

void ValueGrid::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons().testFlag(Qt::LeftButton)) {
        go_to(position_at(event->pos()), true);
    }
}

void ValueGrid::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction("&Copy", QKeySequence::Copy, this, &ValueGrid::copy_selection);
    menu->popup(event->globalPos());
}

}  // namespace ckptscope::ui
