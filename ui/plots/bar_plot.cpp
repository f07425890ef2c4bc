#include "ui/plots/bar_plot.h"

#include <cmath>

#include "ui/style/text.h"

namespace ckptscope::ui {

void BarPlot::show_bars(std::vector<Bar> bars) {
    bars_ = std::move(bars);
    note_ = bars_.empty() ? "There are no keys." : QString();
    update();
}

void BarPlot::show_note(const QString& note) {
    bars_.clear();
    note_ = note;
    update();
}

QRect BarPlot::field() const {
    return rect().adjusted(px(60), px(10), -px(16), -px(26));
}

QString BarPlot::describe(const QPoint& at) const {
    const int offset = at.x() - field().left();
    return offset >= 0 && offset < field().width() ? bars_[static_cast<std::size_t>(offset) * bars_.size() /
                                                           static_cast<std::size_t>(field().width())]
                                                         .description
                                                   : QString();
}

void BarPlot::draw(QPainter& painter) const {
    const QRect room = field();
    const auto height_of = [this](std::uint64_t count) {
        return is_logarithmic() ? std::log10(static_cast<double>(count)) : static_cast<double>(count);
    };
    const Bar& tallest =
        *std::ranges::max_element(bars_, {}, [](const Bar& bar) { return bar.solid + bar.pale; });
    const Scale up{.values = {.low = is_logarithmic() ? -0.3 : 0,
                              .high = std::max(height_of(tallest.solid + tallest.pale), 1.0)},
                   .pixels = {.low = room.bottom() + 1.0, .high = room.top() + 0.0}};
    for (const double tick : up.ticks(px(28), 1)) {
        draw_grid_line(painter, room, up.pixel(tick),
                       qstr(rounded_count(static_cast<std::uint64_t>(
                           std::llround(is_logarithmic() ? std::pow(10, tick) : tick)))));
    }
    // A count of one must stay visible next to millions.
    const auto top_of = [&](std::uint64_t count) {
        return count == 0 ? up.pixels.low : std::min(up.pixel(height_of(count)), up.pixels.low - 2);
    };
    const double pitch = room.width() / static_cast<double>(bars_.size());
    const double width =
        pitch < 4 ? std::max(pitch, 1.0) : std::min<double>(pitch - std::max(1.0, pitch / 8), px(72));
    for (double middle = room.left() + (pitch / 2); const Bar& bar : bars_) {
        for (const auto& [count, is_pale] : {std::pair(bar.solid + bar.pale, true), {bar.solid, false}}) {
            painter.fillRect(
                QRectF(middle - (width / 2), top_of(count), width, up.pixels.low - top_of(count)),
                theme().scope(bar.scope, is_pale));
        }
        middle += pitch;
    }
    painter.fillRect(room.left(), room.bottom() + 1, room.width(), 1, theme().edge);
    draw_labels(painter);
}

void BarPlot::draw_labels(QPainter& painter) const {
    const QRect room = field();
    const double pitch = room.width() / static_cast<double>(bars_.size());
    int widest = 0;
    for (const Bar& bar : bars_) {
        widest = std::max(widest, text_width(bar.label, kLabelStyle) + px(10));
    }
    const auto every = static_cast<std::size_t>(std::max(1.0, std::ceil(widest / std::max(pitch, 1e-3))));
    for (std::size_t index = 0; index < bars_.size(); index += every) {
        const int middle = room.left() + static_cast<int>((static_cast<double>(index) + 0.5) * pitch);
        draw_text(painter, {middle - (widest / 2), room.bottom() + px(5), widest, px(16)}, bars_[index].label,
                  kLabelStyle, Qt::AlignHCenter);
    }
}

}  // namespace ckptscope::ui
