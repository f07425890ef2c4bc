#include "ui/plots/spectrum_plot.h"

#include <algorithm>
#include <cmath>

#include "ui/plots/colours.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

SpectrumPlot::SpectrumPlot(Session& session, const QString& name, QString squares)
    : Plot(session, name), squares_(std::move(squares)) {
    setMinimumSize(px(160), px(76));
}

void SpectrumPlot::show_spectrum(Spectrum spectrum) {
    if (spectrum.singular_values.empty()) {
        show_note("A matrix with NaN or Inf has no singular values.");
    } else if (spectrum.singular_values.front() <= 0) {
        show_note("All singular values are zero.");
    } else {
        show_note({});
        spectrum_ = std::move(spectrum);
    }
}

void SpectrumPlot::show_note(const QString& note) {
    spectrum_ = {};
    note_ = note;
    setAccessibleDescription(note);
    update();
}

QString SpectrumPlot::remark() const {
    const std::size_t count = spectrum_.singular_values.size();
    return count == 0 ? QString() : qformat(count < kCount ? "all %1" : "the %1 largest", count);
}

QString SpectrumPlot::rank_text() const {
    if (spectrum_.singular_values.empty()) {
        return {};
    }
    return spectrum_.effective_rank ? qstr(*spectrum_.effective_rank)
                                    : qformat("over %1", spectrum_.singular_values.size());
}

QRect SpectrumPlot::field() const {
    const int labels = text_width(tick_text(spectrum_.singular_values.front(), 2), kLabelStyle);
    return rect().adjusted(px(24) + std::max(labels, px(20)), px(8), -px(16), -px(22));
}

Scale SpectrumPlot::across() const {
    return {.values = {.low = 0, .high = static_cast<double>(spectrum_.singular_values.size())},
            .pixels = {.low = field().left() + 0.0, .high = field().right() + 1.0}};
}

QString SpectrumPlot::describe(const QPoint& at) const {
    if (!note_.isEmpty() || at.x() < field().left() || at.x() > field().right()) {
        return {};
    }
    const auto index = static_cast<std::size_t>(across().value(at.x()));
    return qformat("Singular value %1: %2", index + 1, tick_text(spectrum_.singular_values.at(index), 4));
}

void SpectrumPlot::draw(QPainter& painter) const {
    const std::vector<double>& values = spectrum_.singular_values;
    const QRect room = field();
    const Scale along = across();
    const Scale up{.values = {.low = 0, .high = values.front() * 1.05},
                   .pixels = {.low = room.bottom() + 1.0, .high = room.top() + 0.0}};
    for (const double tick : up.ticks(px(22))) {
        draw_grid_line(painter, room, up.pixel(tick), tick_text(tick, 3));
    }
    const double pitch = along.pixel(1) - along.pixel(0);
    const double width = std::min<double>(pitch < 3 ? pitch : pitch * 0.78, px(40));
    const std::size_t every = std::max<std::size_t>(values.size() / 4, 1);
    for (std::size_t number = 1; number <= values.size(); ++number) {
        const double middle = along.pixel(static_cast<double>(number) - 0.5);
        const double height = std::max(up.pixels.low - up.pixel(values[number - 1]), 1.0);
        painter.fillRect(QRectF(middle - (width / 2), up.pixels.low - height, width, height),
                         number <= spectrum_.effective_rank.value_or(number)
                             ? QColor(sequential(0.5))
                             : theme().over_surface(theme().faint, 0.7F));
        if (number == 1 || number % every == 0) {
            draw_text(painter, {static_cast<int>(middle) - px(16), room.bottom() + px(4), px(32), px(16)},
                      qstr(number), kLabelStyle, Qt::AlignHCenter);
        }
    }
    draw_rank(painter);
}

void SpectrumPlot::draw_rank(QPainter& painter) const {
    const QRect room = field();
    const std::size_t rank = spectrum_.effective_rank.value_or(spectrum_.singular_values.size());
    const int line = static_cast<int>(std::lround(across().pixel(static_cast<double>(rank))));
    QString detail = qformat("These hold less than 90% of the %1.", squares_);
    if (spectrum_.effective_rank) {
        painter.setPen(QPen(theme().text, 1, Qt::DashLine));
        painter.drawLine(line, room.top(), line, room.bottom());
        detail = rank == 1 ? qformat("The first holds 90% of the %1.", squares_)
                           : qformat("The first %1 hold 90% of the %2.", rank, squares_);
    }
    const QString title = "Effective rank " + rank_text();
    // The bars fall to the right, so the words stay there even if the line then runs behind them.
    const int width = std::min(text_width(detail, kLabelStyle), room.width() - px(8));
    const int left = std::min(line + px(9), room.right() - width);
    const Qt::Alignment side = left > line ? Qt::AlignLeft : Qt::AlignRight;
    QColor veil = theme().surface;
    veil.setAlphaF(0.85F);
    draw_panel(painter, {left - px(4), room.top() - px(2), width + px(8), px(35)}, Qt::NoPen, veil, px(4));
    draw_text(painter, {left, room.top(), width, px(16)}, title, {.strong = true}, side);
    draw_text(painter, {left, room.top() + px(16), width, px(16)}, detail, kLabelStyle, side);
}

}  // namespace ckptscope::ui
