#include "ui/style/painting.h"

#include <QFontMetricsF>

#include <algorithm>
#include <cmath>

#include "ui/style/eliding.h"

namespace ckptscope::ui {

int text_width(const QString& text, const TextStyle& style) {
    return QFontMetrics(style.font()).horizontalAdvance(text) + 1;
}

int draw_text(QPainter& painter, const QRect& rect, const QString& text, const TextStyle& style,
              Qt::Alignment alignment) {
    return draw_text(painter, rect, text, style.font(), theme().of(style.tone), alignment);
}

int draw_text(QPainter& painter, const QRect& rect, const QString& text, const QFont& font,
              const QColor& colour, Qt::Alignment alignment) {
    if (text.isEmpty() || rect.width() <= 0) {
        return 0;
    }
    constexpr int kMostCharacters = 1000;  // Eliding long text is slow, and names can be huge.
    const QString bounded = text.size() > kMostCharacters
                                ? text.left(kMostCharacters / 2) + text.right(kMostCharacters / 2)
                                : text;
    const QFontMetrics metrics(font);
    const QString fitted = elided(bounded, metrics, rect.width());
    painter.setFont(font);
    painter.setPen(colour);
    painter.drawText(
        rect, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine | Qt::TextDontClip, fitted);
    return metrics.horizontalAdvance(fitted);
}

void draw_figure(QPainter& painter, const QRect& rect, const QString& text, const TextStyle& style) {
    // Qt 6.4 cannot ask a font for tabular digits, so each digit is centred in the width of a zero.
    const QFont font = style.font();
    const QFontMetricsF metrics(font);
    const auto advance = [&metrics](QChar character) {
        return metrics.horizontalAdvance(character.isDigit() ? '0' : character);
    };
    double width = 0;
    for (const QChar character : text) {
        width += advance(character);
    }
    if (width > rect.width() || std::ranges::count_if(text, [](QChar c) { return c.isLetter(); }) > 1) {
        draw_text(painter, rect, text, style, Qt::AlignRight);
        return;
    }
    painter.setFont(font);
    painter.setPen(theme().of(style.tone));
    QPointF pen(rect.right() + 1 - width,
                std::round(rect.top() + ((rect.height() - metrics.height()) / 2) + metrics.ascent()));
    for (const QChar character : text) {
        painter.drawText(pen + QPointF((advance(character) - metrics.horizontalAdvance(character)) / 2, 0),
                         character);
        pen.rx() += advance(character);
    }
}

void draw_icon(QPainter& painter, const QPointF& centre, Icon icon, Tone tone) {
    const QColor colour = theme().of(tone);
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(centre);
    painter.scale(px(100) / 100.0, px(100) / 100.0);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    switch (icon) {
        case Icon::None: break;
        case Icon::Dot: painter.drawEllipse(QPointF(), 3, 3); break;
        case Icon::NotFinite: painter.drawPolygon(QPolygonF({{0, -5}, {5, 0}, {0, 5}, {-5, 0}})); break;
        case Icon::Resume: painter.drawPolygon(QPolygonF({{-3.5, -4.5}, {4.5, 0}, {-3.5, 4.5}})); break;
        case Icon::Ring:
            painter.setPen(QPen(colour, 1.3));
            painter.setBrush(theme().surface);
            painter.drawEllipse(QPointF(), 3.3, 3.3);
            break;
        case Icon::Pin:
            painter.drawEllipse(QPointF(0, -2.2), 3.2, 3.2);
            painter.fillRect(QRectF(-0.65, 0, 1.3, 5.5), colour);
            break;
        case Icon::Check:
            painter.setPen(QPen(colour, 1.4, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
            painter.drawPolyline(QPolygonF({{-4, 0.3}, {-1.3, 3}, {4, -3}}));
            break;
        case Icon::Warning:
            painter.drawPolygon(QPolygonF({{0, -5.8}, {6.2, 5}, {-6.2, 5}}));
            painter.fillRect(QRectF(-0.65, -2, 1.3, 3.7), theme().surface);
            painter.fillRect(QRectF(-0.65, 2.6, 1.3, 1.3), theme().surface);
            break;
    }
    painter.restore();
}

void draw_tick_box(QPainter& painter, const QPointF& centre, bool is_ticked) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(centre);
    painter.scale(px(100) / 100.0, px(100) / 100.0);
    painter.setPen(is_ticked ? theme().accent : theme().faint);
    painter.setBrush(is_ticked ? theme().accent : theme().control);
    painter.drawRoundedRect(QRectF(-6.5, -6.5, 13, 13), 3, 3);
    if (is_ticked) {
        painter.setPen(QPen(theme().surface, 1.6, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        painter.drawPolyline(QPolygonF({{-3.3, 0.2}, {-1, 2.6}, {3.4, -2.6}}));
    }
    painter.restore();
}

void draw_grid_line(QPainter& painter, const QRect& field, double y, const QString& label) {
    const int line = static_cast<int>(std::lround(y));
    painter.fillRect(field.left(), line, field.width(), 1, theme().line);
    draw_figure(painter, {0, line - px(8), field.left() - px(8), px(16)}, label, kLabelStyle);
}

void draw_panel(QPainter& painter, const QRect& rect, const QPen& pen, const QBrush& brush, int radius) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(pen);
    painter.setBrush(brush);
    painter.drawRoundedRect(QRectF(rect).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter.restore();
}

void draw_hatching(QPainter& painter, const QRectF& rect) {
    constexpr int kPitch = 8;
    painter.save();
    painter.setClipRect(rect, Qt::IntersectClip);
    const QRect visible = painter.clipBoundingRect().toAlignedRect() & painter.window();
    painter.fillRect(visible, theme().over_surface(theme().warning, 0.14F));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().over_surface(theme().warning, 0.8F), 1));
    // The lines are where x + y is a multiple of the pitch, so that neighbouring patches join up.
    for (int sum = (visible.left() + visible.top()) / kPitch * kPitch;
         sum <= visible.right() + visible.bottom() + kPitch; sum += kPitch) {
        painter.drawLine(sum - visible.top() + 1, visible.top() - 1, sum - visible.bottom() - 2,
                         visible.bottom() + 2);
    }
    painter.restore();
}

void draw_selection_outline(QPainter& painter, const QRectF& rect) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().text, 2));
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(rect, 2, 2);
    painter.restore();
}

void draw_empty_note(QPainter& painter, const QRect& rect, const QString& text) {
    const int margin = std::max(px(16), (rect.width() - px(460)) / 2);
    painter.setFont(font_of(Type::Name));
    painter.setPen(theme().muted);
    QTextOption wrapped(Qt::AlignCenter);
    wrapped.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    painter.drawText(rect.adjusted(margin, 0, -margin, 0), text, wrapped);
}

}  // namespace ckptscope::ui
