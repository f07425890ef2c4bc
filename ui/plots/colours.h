#pragma once

#include <QPainter>
#include <QWidget>

#include <functional>
#include <vector>

// The colour maps, and the keys that explain colours. The maps are the same in both themes, and neither
// includes the NaN colour.
namespace ckptscope::ui {

/// For signed values, from -1 to 1.
QRgb diverging(double value);
/// For amounts of change, from 0 to 1.
QRgb sequential(double value);

/// Fills `rect` from left to right with the colours from `low` to 1.
void draw_colour_bar(QPainter& painter, const QRect& rect, QRgb (*scale)(double), double low);

/// Says what colours mean, in one line. Entries that do not fit are left out from the end.
class Legend : public QWidget {
public:
    struct Entry {
        QString title;
        /// An invalid colour draws the hatching for lost bytes.
        QColor colour;
    };

    /// `entries` is called at each paint, so that colours follow the theme.
    explicit Legend(std::function<std::vector<Entry>()> entries, Qt::Alignment alignment = Qt::AlignLeft);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::function<std::vector<Entry>()> entries_;
    Qt::Alignment alignment_;
};

}  // namespace ckptscope::ui
