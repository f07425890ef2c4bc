#include <algorithm>
#include <cmath>

#include "ui/compare/layer_grid.h"
#include "ui/plots/colours.h"
#include "ui/style/eliding.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// A figure loses its leading zero, and then its last decimals, before it is left out.
QString figure_within(const QString& text, int width) {
    const auto fits = [width](const QString& each) { return text_width(each, kLabelStyle) <= width; };
    if (fits(text) || !text.contains('.') || text.contains('e')) {
        return fits(text) ? text : QString();
    }
    const QString unit = text.endsWith('%') ? "%" : "";
    const QString digits = text.chopped(unit.size());
    for (auto decimals = static_cast<int>(digits.section('.', 1).size()); decimals >= 0; --decimals) {
        const QString rounded = QString::number(digits.toDouble(), 'f', decimals);
        const QString shortened = rounded.mid(rounded.startsWith("0.") ? 1 : 0) + unit;
        if (rounded.toDouble() > 0 && fits(shortened)) {
            return shortened;
        }
    }
    return {};
}

void draw_column_title(QPainter& painter, const QRect& rect, const QStringList& titles, qsizetype column,
                       const TextStyle& style, bool is_upright) {
    const int room = is_upright ? rect.height() - px(4) : rect.width();
    const QString fitted = fitted_name(titles, column, style.font(), room + 1);
    if (!is_upright) {
        draw_text(painter, rect.adjusted(-1, 0, 1, 0), fitted, style, Qt::AlignHCenter);
    } else if (rect.width() >= px(10)) {
        painter.save();
        painter.translate(rect.left(), rect.bottom() - px(3));
        painter.rotate(-90);
        draw_text(painter, {0, 0, room + 2, rect.width()}, fitted, style);
        painter.restore();
    }
}

void draw_scope_titles(QPainter& painter, const LayerLayout::Header& header) {
    const std::vector<ModuleColumn>& columns = header.stack->columns;
    for (std::size_t first = 0, last = 0; first < columns.size(); first = ++last) {
        while (last + 1 < columns.size() && columns[last + 1].scope == columns[first].scope) {
            ++last;
        }
        if (!columns[first].scope.isEmpty()) {
            const QRect span = header.titles[first] | header.titles[last];
            draw_text(painter, {span.left(), span.top() - px(18), span.width(), px(16)},
                      scope_title(columns[first].scope), kLabelStyle, Qt::AlignHCenter);
            painter.fillRect(span.left(), span.top() - 1, span.width(), 1, theme().edge);
        }
    }
}

}  // namespace

void LayerGrid::draw(QPainter& painter) const {
    draw_headline(painter);
    draw_key(painter);
    painter.setClipRect(field());
    painter.translate(0, field().top() - scrolled());
    const Box* chosen = selected();
    if (chosen != nullptr && chosen->kind != LayerLayout::Kind::Outside) {
        painter.fillRect(0, chosen->rect.top(), width(), chosen->rect.height(), theme().selection);
        painter.fillRect(0, chosen->rect.top(), hasFocus() ? 2 : 0, chosen->rect.height(), theme().accent);
    }
    for (const Box& box : layout_.boxes) {
        if (box.rect.bottom() >= scrolled() && box.rect.top() - px(20) < scrolled() + field().height()) {
            box.is_a_cell() ? draw_cell(painter, box) : draw_total(painter, box);
        }
    }
    if (const QRect& outside = layout_.outside; !outside.isEmpty() && !layout_.headers.empty()) {
        painter.fillRect(outside.left(), outside.top(), outside.width(), 1, theme().line);
        draw_text(painter, {outside.left(), outside.top() + px(13), px(58), px(14)}, "Outside", kLabelStyle);
        draw_text(painter, {outside.left(), outside.top() + px(27), px(58), px(14)}, "the layers",
                  kLabelStyle);
    }
    for (const LayerLayout::Header& header : layout_.headers) {
        draw_header(painter, header);
    }
    if (chosen != nullptr &&
        box_at(chosen->rect.center() + QPoint(0, field().top() - scrolled())) == chosen) {
        // The outline alone would be lost on a cell of its own colour.
        draw_panel(painter, chosen->rect.adjusted(1, 1, -1, -1), theme().surface, Qt::NoBrush, 0);
        draw_selection_outline(painter, chosen->rect);
    }
}

void LayerGrid::draw_headline(QPainter& painter) const {
    QRect line(px(16), px(9), width() - px(32), px(24));
    const Tone tone = table_->whole.change.not_finite_b > 0 ? Tone::NotFinite : Tone::Plain;
    line.setLeft(line.left() + px(10) +
                 draw_text(painter, line, table_->headline, {.type = Type::PaneTitle, .tone = tone}));
    const bool has_match = search_.empty() || std::ranges::find(matching_, true) != matching_.end();
    const QFontMetrics metrics(font_of(Type::Figure));
    draw_text(painter, line.adjusted(0, px(2), 2, 0),
              elided(has_match ? table_->detail : no_match_note(search_, "weight"), metrics, line.width(),
                     Qt::ElideRight),
              {.tone = Tone::Muted});
}

void LayerGrid::draw_header(QPainter& painter, const LayerLayout::Header& header) const {
    painter.save();
    painter.translate(0, top_of(header) - header.rect.top());
    painter.fillRect(header.rect, theme().surface);
    if (layout_.headers.size() > 1) {
        draw_text(painter, {px(16), header.rect.top(), width() - px(32), px(20)},
                  qstr(header.stack->prefix + "*"), {.strong = true});
    }
    draw_scope_titles(painter, header);
    const Box* chosen = selected();
    const bool holds_chosen =
        chosen != nullptr && chosen->rect.top() > header.rect.top() && chosen->rect.top() < header.end;
    QStringList titles;
    std::ranges::transform(header.stack->columns, std::back_inserter(titles), &ModuleColumn::title);
    for (qsizetype index = 0; const QRect& rect : header.titles) {
        const bool is_chosen = holds_chosen && chosen->rect.left() == rect.left();
        draw_column_title(
            painter, rect, titles, index++,
            {.type = Type::Small, .tone = is_chosen ? Tone::Plain : Tone::Muted, .strong = is_chosen},
            header.is_upright);
    }
    QRect line(px(16), header.rect.bottom() + 1 - px(20), width() - px(32), px(20));
    draw_text(painter, line, "Layer", kLabelStyle);
    line.setLeft(header.titles.back().right() + px(6));
    draw_text(painter, line, line.width() > text_width("Whole layer", kLabelStyle) ? "Whole layer" : "Whole",
              kLabelStyle, Qt::AlignRight);
    painter.restore();
}

void LayerGrid::draw_cell(QPainter& painter, const Box& box) const {
    const double value = box.total->value(figure_);
    QColor colour = value > 0 ? QColor(sequential(log_fraction(value, colours_))) : theme().line;
    if (box.total->change.not_finite_b > 0) {
        colour = theme().not_finite;
    }
    const bool is_found = matches(box);
    painter.fillRect(box.rect, is_found ? colour : theme().over_surface(colour, 0.14F));
    draw_text(painter, box.rect, figure_within(box.total->text(figure_), box.rect.width() - 1),
              font_of(Type::Small, &box == selected()), is_found ? text_on(colour) : theme().faint,
              Qt::AlignHCenter);
    if (box.kind == LayerLayout::Kind::Outside) {
        const auto label_at = [this](int index) {
            return layout_.boxes[static_cast<std::size_t>(index)].label;
        };
        draw_text(painter, {box.rect.left(), box.rect.top() - px(18), box.rect.width(), px(16)},
                  fitted_name(label_at, static_cast<int>(&box - layout_.boxes.data()),
                              static_cast<int>(layout_.boxes.size()), kLabelStyle.font(), box.rect.width()),
                  kLabelStyle);
    }
}

void LayerGrid::draw_total(QPainter& painter, const Box& box) const {
    const bool is_not_finite = box.total->change.not_finite_b > 0;
    const bool is_strong = box.kind == LayerLayout::Kind::WholeStack ||
                           (selected() != nullptr && selected()->rect.top() == box.rect.top());
    const TextStyle style{
        .type = Type::Small, .tone = is_not_finite ? Tone::NotFinite : Tone::Plain, .strong = is_strong};
    const auto draw_bar = [&](QRect room, double most) {
        const double value = box.total->value(figure_);
        if (room.width() >= px(12) && value > 0 && !is_not_finite) {
            room.setWidth(std::max(1, static_cast<int>(room.width() * std::fmin(1, value / most))));
            painter.fillRect(room, QColor(sequential(0.5)));
        }
    };
    const QRect& rect = box.rect;
    const QRect words = box.kind == LayerLayout::Kind::WholeLayer ? rect : rect.adjusted(0, px(8), 0, 0);
    if (box.kind == LayerLayout::Kind::AllLayers) {
        const QRect track(rect.left() + px(3), rect.top(), rect.width() - px(6), px(5));
        painter.fillRect(track, theme().line);
        draw_bar(track, most_in_a_module_);
        draw_text(painter, words, figure_within(box.total->text(figure_), rect.width()), style,
                  Qt::AlignHCenter);
        return;
    }
    draw_figure(painter, words.adjusted(-px(8), 0, 0, 0), box.total->text(figure_), style);
    if (box.kind == LayerLayout::Kind::WholeLayer) {
        draw_bar({rect.left(), rect.center().y() - px(3), rect.width() - px(50), px(8)}, most_in_a_layer_);
        const int room = std::clamp(text_width(box.label, {.strong = true}) + px(4), px(30), px(56));
        draw_figure(painter, {px(16), rect.top(), room, rect.height()}, box.label,
                    {.tone = is_strong ? Tone::Plain : Tone::Muted, .strong = is_strong});
    } else {
        draw_text(painter, {px(16), words.top(), px(58), words.height()}, box.label, kLabelStyle);
    }
}

void LayerGrid::draw_key(QPainter& painter) const {
    QRect line(px(16), height() - px(26), width() - px(32), px(18));
    if (colours_.high > 0) {
        line.setLeft(line.left() + px(8) +
                     draw_text(painter, line, change_text(figure_, colours_.low) + " or less", kLabelStyle));
        const QRect bar(line.left(), line.center().y() - px(3), std::min(px(160), width() / 5), px(8));
        draw_colour_bar(painter, bar, sequential, 0);
        line.setLeft(bar.right() + px(8));
        line.setLeft(
            line.left() + px(12) +
            draw_text(painter, line, change_text(figure_, colours_.high) + ", log scale", kLabelStyle));
    }
    if (text_width(definition_of(figure_), kLabelStyle) <= line.width()) {
        draw_text(painter, line, definition_of(figure_), kLabelStyle, Qt::AlignRight);
    }
}

}  // namespace ckptscope::ui
