#include "ui/plots/colours.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ui/style/names.h"
#include "ui/style/painting.h"

namespace ckptscope::ui {
namespace {

/// An odd number, so that zero has an entry of its own.
constexpr std::size_t kShades = 255;
using Stops = std::array<QRgb, 5>;
using Shades = std::array<QRgb, kShades>;

Shades shades_through(const Stops& stops) {
    Shades shades{};
    for (std::size_t index = 0; index < kShades; ++index) {
        const double position = static_cast<double>(index * (stops.size() - 1)) / (kShades - 1);
        const std::size_t stop = std::min(static_cast<std::size_t>(position), stops.size() - 2);
        const auto mix = [&](int (*channel)(QRgb)) {
            return static_cast<int>(std::lround(std::lerp(
                channel(stops.at(stop)), channel(stops.at(stop + 1)), position - static_cast<double>(stop))));
        };
        shades.at(index) = qRgb(mix(qRed), mix(qGreen), mix(qBlue));
    }
    return shades;
}

QRgb shade_at(const Shades& shades, double fraction) {
    return shades.at(std::isnan(fraction) ? kShades / 2
                                          : static_cast<std::size_t>(
                                                std::lround(std::clamp(fraction, 0.0, 1.0) * (kShades - 1))));
}

}  // namespace

QRgb diverging(double value) {
    static const Shades shades = shades_through({0x1D5687, 0x7DAED1, 0xF5F4F1, 0xDDA673, 0x8C4712});
    return shade_at(shades, (value + 1) / 2);
}

QRgb sequential(double value) {
    static const Shades shades = shades_through({0x1E2A40, 0x254A6E, 0x2B7A8C, 0x66B59B, 0xE6F0B8});
    return shade_at(shades, value);
}

void draw_colour_bar(QPainter& painter, const QRect& rect, QRgb (*scale)(double), double low) {
    for (int x = 0; x < rect.width(); ++x) {
        painter.fillRect(rect.left() + x, rect.top(), 1, rect.height(),
                         QColor(scale(std::lerp(low, 1.0, (x + 0.5) / rect.width()))));
    }
}

Legend::Legend(std::function<std::vector<Entry>()> entries, Qt::Alignment alignment)
    : entries_(std::move(entries)), alignment_(alignment) {
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    setMinimumHeight(px(24));
}

void Legend::paintEvent(QPaintEvent* /*event*/) {
    const TextStyle style{.tone = Tone::Muted};
    const auto width_of = [&style](const Entry& entry) {
        return px(15) + std::min(text_width(entry.title, style), px(150)) + px(14);
    };
    std::vector<Entry> fitting;
    int total = -px(14);
    for (const Entry& entry : entries_()) {
        if (total + width_of(entry) <= width()) {
            total += width_of(entry);
            fitting.push_back(entry);
        }
    }
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    int left = alignment_ == Qt::AlignRight ? width() - total : 0;
    QStringList titles;
    std::ranges::transform(fitting, std::back_inserter(titles), &Entry::title);
    for (qsizetype index = 0; const Entry& entry : fitting) {
        const QRect swatch(left, (height() - px(9)) / 2, px(9), px(9));
        painter.setPen(Qt::NoPen);
        painter.setBrush(entry.colour);
        entry.colour.isValid() ? painter.drawRoundedRect(swatch, 2, 2)
                               : draw_hatching(painter, swatch.adjusted(0, 0, px(2), 0));
        draw_text(painter, {left + px(15), 0, px(150), height()},
                  fitted_name(titles, index++, style.font(), px(150)), style);
        left += width_of(entry);
    }
}

}  // namespace ckptscope::ui
