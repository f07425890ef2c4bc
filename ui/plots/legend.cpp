#include "ui/plots/legend.h"

#include "ui/style/painting.h"

namespace ckptscope::ui {

Legend::Legend(std::function<std::vector<Entry>()> entries, Qt::Alignment alignment)
    : entries_(std::move(entries)), alignment_(alignment) {
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    setMinimumHeight(px(24));
}

void Legend::paintEvent(QPaintEvent* /*event*/) {
    const TextStyle ink{.tone = Tone::Muted};
    const auto width_of = [&ink](const Entry& entry) {
        return px(15) + std::min(text_width(entry.title, ink), px(150)) + px(14);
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
    for (const Entry& entry : fitting) {
        const QRect swatch(left, (height() - px(9)) / 2, px(9), px(9));
        painter.setPen(Qt::NoPen);
        painter.setBrush(entry.colour);
        entry.colour.isValid() ? painter.drawRoundedRect(swatch, 2, 2)
                               : draw_hatching(painter, swatch.adjusted(0, 0, px(2), 0));
        draw_text(painter, {left + px(15), 0, px(150), height()}, entry.title, ink);
        left += width_of(entry);
    }
}

}  // namespace ckptscope::ui
