#pragma once

#include <QPainter>

// The colour maps. They are the same in both themes, and neither includes the NaN colour.
namespace ckptscope::ui {

/// For signed values, from -1 to 1.
QRgb diverging(double value);
/// For amounts of change, from 0 to 1.
QRgb sequential(double value);

/// Fills `rect` from left to right with the colours from `low` to 1.
void draw_colour_bar(QPainter& painter, const QRect& rect, QRgb (*scale)(double), double low);

}  // namespace ckptscope::ui
