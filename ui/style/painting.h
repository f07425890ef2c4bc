#pragma once

#include <QPainter>

#include "ui/style/theme.h"

// Drawing that tables and plots share.
namespace ckptscope::ui {

/// The icon next to a state's label, so that no state is shown by colour alone.
enum class Icon : std::uint8_t { None, Check, Warning, NotFinite, Resume, Dot, Ring, Pin };

struct TextStyle {
    Type type = Type::Figure;
    Tone tone = Tone::Plain;
    bool strong = false;

    QFont font() const { return font_of(type, strong); }
};

/// For the labels of axes, and notes within a plot.
inline constexpr TextStyle kLabelStyle{.type = Type::Small, .tone = Tone::Muted};

int text_width(const QString& text, const TextStyle& style);

/// One line, centred vertically and shortened by `elided`. Returns the width taken.
int draw_text(QPainter& painter, const QRect& rect, const QString& text, const TextStyle& style,
              Qt::Alignment alignment = Qt::AlignLeft);
int draw_text(QPainter& painter, const QRect& rect, const QString& text, const QFont& font,
              const QColor& colour, Qt::Alignment alignment = Qt::AlignLeft);

/// Right-aligned, with all digits equally wide so that columns line up.
void draw_figure(QPainter& painter, const QRect& rect, const QString& text, const TextStyle& style);

void draw_icon(QPainter& painter, const QPointF& centre, Icon icon, Tone tone);
void draw_tick_box(QPainter& painter, const QPointF& centre, bool is_ticked);

/// A line across a plot's field, with its label to the left.
void draw_grid_line(QPainter& painter, const QRect& field, double y, const QString& label);
/// A rounded rectangle whose outline stays sharp.
void draw_panel(QPainter& painter, const QRect& rect, const QPen& pen, const QBrush& brush, int radius);
/// Hatching marks bytes that are lost or damaged.
void draw_hatching(QPainter& painter, const QRectF& rect);
void draw_selection_outline(QPainter& painter, const QRectF& rect);
/// Says, in the middle of a pane, why it is empty.
void draw_empty_note(QPainter& painter, const QRect& rect, const QString& text);

}  // namespace ckptscope::ui
