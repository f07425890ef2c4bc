#include "ui/widgets/cell_delegate.h"

#include <QTextLayout>
#include <QTreeView>

#include <algorithm>
#include <cmath>

#include "ui/style/eliding.h"
#include "ui/style/names.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {
namespace {

void paint_bar(QPainter& painter, const QRect& room, const Cell::Bar& bar) {
    const double top = room.center().y() + 1 - px(4);
    const double solid = bar.solid > 0 ? std::max(1.0, std::round(bar.solid * room.width())) : 0;
    const double pale = bar.pale > 0 ? std::max(1.0, std::round(bar.pale * room.width())) : 0;
    painter.fillRect(QRectF(room.left(), top, solid, px(8)), bar.colour.value_or(theme().scope(bar.scope)));
    painter.fillRect(QRectF(room.left() + solid, top, pale, px(8)), theme().scope(bar.scope, true));
}

void paint_sketch(QPainter& painter, const QRect& room, const std::vector<std::uint64_t>& counts,
                  const QColor& colour) {
    constexpr std::size_t kBinsInBar = 2;
    std::vector<double> bars((counts.size() + kBinsInBar - 1) / kBinsInBar);
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
        bars[bin / kBinsInBar] += static_cast<double>(counts[bin]);
    }
    const double most = std::max(1.0, std::ranges::max(bars));
    const double bottom = room.center().y() + px(8);
    const auto edge = [&](std::size_t bar) {
        return room.right() + 1 -
               (px(64) * static_cast<double>(bars.size() - bar) / static_cast<double>(bars.size()));
    };
    for (std::size_t bar = 0; bar < bars.size(); ++bar) {
        const double height = std::ceil(px(16) * bars[bar] / most);
        painter.fillRect(QRectF(QPointF(edge(bar), bottom - height), QPointF(edge(bar + 1), bottom)), colour);
    }
}

constexpr int kTickWidth = 24;
constexpr int kSwatchWidth = 16;
constexpr int kIconWidth = 17;

/// The width of the check box, swatch and icon before the text.
int indent_of(const Cell& cell) {
    return (cell.tick ? px(kTickWidth) : 0) + (cell.swatch ? px(kSwatchWidth) : 0) +
           (cell.icon != Icon::None ? px(kIconWidth) : 0);
}

void paint_text(QPainter& painter, QRect room, const Cell& cell, Type type) {
    if (cell.tick) {
        draw_tick_box(painter, QPointF(room.left() + px(7), room.center().y() + 1), *cell.tick);
        room.setLeft(room.left() + px(kTickWidth));
    }
    if (cell.swatch) {
        painter.fillRect(QRect(room.left(), room.center().y() + 1 - px(4), px(8), px(8)), *cell.swatch);
        room.setLeft(room.left() + px(kSwatchWidth));
    }
    if (cell.icon != Icon::None) {
        draw_icon(painter, QPointF(room.left() + px(6), room.center().y() + 1), cell.icon, cell.tone);
        room.setLeft(room.left() + px(kIconWidth));
    }
    room.setLeft(
        room.left() + px(8) +
        draw_text(painter, room, cell.text, {.type = type, .tone = cell.tone, .strong = cell.strong}));
    // Drop notes from the end, because the most serious one comes first.
    QString note = cell.note;
    while (text_width(note, kLabelStyle) > room.width() && !note.isEmpty()) {
        note.truncate(note.lastIndexOf(", "));
    }
    draw_text(painter, room, note, kLabelStyle);
}

constexpr int kRowHeight = 26;
constexpr int kLineHeight = 16;

/// Wraps a cell's text into lines. The last line is elided at its end.
QStringList lines_of(const Cell& cell, const QStyleOptionViewItem& option, int column_width) {
    constexpr int kMostCharacters = 2000;
    const int most = option.features.testFlag(QStyleOptionViewItem::WrapText) ? 3 : 1;
    const int width = column_width - px(16) - indent_of(cell) - 2;
    const QFont font = font_of(Type::Figure, cell.strong);
    QTextLayout layout(cell.text.left(kMostCharacters), font);
    QTextOption anywhere;
    anywhere.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    layout.setTextOption(anywhere);
    QStringList lines;
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid() && lines.size() < most;
         line = layout.createLine()) {
        line.setLineWidth(width);
        const QString rest = layout.text().mid(line.textStart());
        lines << (lines.size() + 1 < most ? rest.left(line.textLength()).trimmed()
                                          : elided(rest, QFontMetrics(font), width, Qt::ElideRight));
    }
    layout.endLayout();
    return lines;
}

void paint_sentence(QPainter& painter, QRect room, Cell cell, const QStringList& lines) {
    cell.text = lines.value(0);
    paint_text(painter, room, cell, Type::Figure);
    room.setLeft(room.left() + indent_of(cell));
    for (const QString& line : lines.mid(1)) {
        room.translate(0, px(kLineHeight));
        draw_text(painter, room, line, {.tone = cell.tone, .strong = cell.strong});
    }
}

}  // namespace

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                         const QModelIndex& index) const {
    const auto* model = qobject_cast<const CellModel*>(index.model());
    Cell cell = model->cell(index);
    const TextStyle style{.tone = cell.tone, .strong = cell.strong};
    QRect room = option.rect.adjusted(px(8), 0, -px(8), 0);
    room.setHeight(px(kRowHeight));  // Level with the first line of a sentence.
    if (cell.bar) {
        paint_bar(*painter, room.adjusted(-px(6), 0, 0, 0), *cell.bar);
        return;
    }
    if (!cell.sketch.empty()) {
        paint_sketch(*painter, room, cell.sketch,
                     option.state.testFlag(QStyle::State_Selected) ? theme().muted : theme().faint);
        return;
    }
    switch (model->columns().at(static_cast<std::size_t>(index.column())).kind) {
        case Column::Kind::Text: {
            const Type type = index.column() == 0 ? Type::Name : Type::Figure;
            if (index.column() == 0 || !cell.text.contains(' ')) {
                cell.text = fitted_name(
                    [&](int row) {
                        return row == index.row() ? cell.text : model->cell(index.siblingAtRow(row)).text;
                    },
                    index.row(), model->rowCount(index.parent()), font_of(type, cell.strong),
                    room.width() - indent_of(cell));
            }
            paint_text(*painter, room, cell, type);
            break;
        }
        case Column::Kind::Sentence:
            paint_sentence(*painter, room, cell, lines_of(cell, option, option.rect.width()));
            break;
        case Column::Kind::Figure: draw_figure(*painter, room, cell.text, style); break;
        case Column::Kind::Quantity:
            room.setRight(room.right() - px(26));
            draw_figure(*painter, room, cell.text, style);
            draw_text(*painter, {room.right() + px(5), room.top(), px(28), room.height()}, cell.note,
                      {.tone = Tone::Muted});
            break;
    }
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const auto* model = qobject_cast<const CellModel*>(index.model());
    const auto* table = qobject_cast<const QTreeView*>(option.widget);
    qsizetype lines = 1;
    if (table != nullptr && table->wordWrap() &&
        model->columns().at(static_cast<std::size_t>(index.column())).kind == Column::Kind::Sentence) {
        const int width =
            table->columnWidth(index.column()) - (index.column() == 0 ? table->indentation() : 0);
        lines = std::max(lines, lines_of(model->cell(index), option, width).size());
    }
    return {px(60), px(kRowHeight) + (px(kLineHeight) * static_cast<int>(lines - 1))};
}

}  // namespace ckptscope::ui
