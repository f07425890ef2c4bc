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
    return rank_box().contains(at) ? rank_detail()
                                   : qformat("Singular value %1: %2", index + 1,
                                             tick_text(spectrum_.singular_values.at(index), 4));
}

void SpectrumPlot::draw(QPainter& painter) const {
    const std::vector<double>& values = spectrum_.singular_values;
    const QRect room = field();
    const Scale along = across();
    // The bars under the effective rank's label must end below it.
    const QRect label = rank_box();
    const double under_label = values.at(
        static_cast<std::size_t>(std::clamp(along.value(label.left() - px(4)), 0.0, along.values.high - 1)));
    const double free_share =
        std::max(0.25, 1 - ((label.height() + px(2)) / static_cast<double>(room.height())));
    const Scale up{.values = {.low = 0, .high = std::max(values.front() * 1.05, under_label / free_share)},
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

int SpectrumPlot::rank_line() const {
    const std::size_t rank = spectrum_.effective_rank.value_or(spectrum_.singular_values.size());
    return static_cast<int>(std::lround(across().pixel(static_cast<double>(rank))));
}

QString SpectrumPlot::rank_detail() const {
    const std::optional<std::size_t> rank = spectrum_.effective_rank;
    if (!rank) {
        return qformat("These hold less than 90% of the %1.", squares_);
    }
    return rank == 1U ? qformat("The first holds 90% of the %1.", squares_)
                      : qformat("The first %1 hold 90% of the %2.", *rank, squares_);
}

QRect SpectrumPlot::rank_box() const {
    const QRect room = field();
    const int detail = text_width(rank_detail(), kLabelStyle);
    const bool has_detail =
        rank_line() + px(9) + detail <= room.right() || (room.height() >= px(80) && detail < room.width());
    const int width = has_detail ? detail : text_width("Effective rank " + rank_text(), {.strong = true});
    return {std::max(room.left(), std::min(rank_line() + px(9), room.right() - width)), room.top(), width,
            px(has_detail ? 32 : 16)};
}

void SpectrumPlot::draw_rank(QPainter& painter) const {
    const QRect box = rank_box();
    if (spectrum_.effective_rank) {
        painter.setPen(QPen(theme().text, 1, Qt::DashLine));
        painter.drawLine(rank_line(), field().top(), rank_line(), field().bottom());
    }
    const Qt::Alignment side = box.left() > rank_line() ? Qt::AlignLeft : Qt::AlignRight;
    const QRect line(box.topLeft(), QSize(box.width(), px(16)));
    painter.fillRect(box.adjusted(-px(4), 0, px(4), 0), theme().surface);
    draw_text(painter, line, "Effective rank " + rank_text(), {.strong = true}, side);
    if (box.height() > line.height()) {
        draw_text(painter, line.translated(0, line.height()), rank_detail(), kLabelStyle, side);
    }
}

}  // namespace ckptscope::ui
