#include "ui/history/chart.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ui/style/names.h"
#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// The values that the grid may label, in ascending order.
std::vector<double> chart_ticks(const CurveFrame& frame) {
    const Scale& up = frame.up;
    if (!frame.is_logarithmic) {
        return up.ticks(std::min<double>(px(12), std::abs(up.pixels.length()) / 3));
    }
    // Within a decade, round powers would be too few.
    if (up.values.length() < 1) {
        const Range values{.low = std::pow(10, up.values.low), .high = std::pow(10, up.values.high)};
        return Scale{.values = values, .pixels = up.pixels}.ticks(px(6));
    }
    std::vector<double> ticks;
    const bool has_room_within_decades = std::abs(up.pixels.length()) / up.values.length() > px(40);
    const Scale wider{.values = {.low = up.values.low - 1, .high = up.values.high}, .pixels = up.pixels};
    for (const double power : wider.ticks(px(8), 1)) {
        for (const double multiple : {1.0, 2.0, 5.0}) {
            if (const double height = power + std::log10(multiple);
                (multiple == 1 || has_room_within_decades) && height >= up.values.low &&
                height <= up.values.high) {
                ticks.push_back(multiple * std::pow(10, power));
            }
        }
    }
    return ticks;
}

void draw_chart_grid(QPainter& painter, const CurveFrame& frame) {
    const int spacing = std::clamp(frame.field.height() / 4, px(13), px(32));
    for (double reached = frame.field.bottom() + spacing - px(4); const double tick : chart_ticks(frame)) {
        if (const double y = frame.point_of({.value = tick}).y(); y <= reached - spacing) {
            draw_grid_line(painter, frame.field, y, tick_text(tick, 6));
            reached = y;
        }
    }
}

void draw_chart_title(QPainter& painter, const QRect& field, const Chart& chart) {
    const TextStyle style{.strong = true};
    const QRect room(px(16), field.top() + px(2), field.left() - px(74), px(16));
    draw_text(painter, room, chart.title, style);
    QStringList remarks;
    if (!chart.subtitle.isEmpty()) {
        remarks << (chart.subtitle.contains(' ')
                        ? chart.subtitle
                        : fitted_name(chart.subtitle, kLabelStyle.font(), room.width()));
    }
    if (chart.is_logarithmic && chart.has_curves()) {
        remarks << "log scale";
    }
    if (chart.violins && chart.violins->is_sample()) {
        remarks << "from a sample";
    }
    for (QRect line = room.translated(0, px(15)); const QString& remark : remarks) {
        if (line.bottom() <= field.bottom() + px(2)) {
            draw_text(painter, line, remark, kLabelStyle);
        }
        line.translate(0, px(14));
    }
}

}  // namespace

QColor ChartLine::colour() const {
    return hue ? theme().scope(*hue) : theme().text;
}

bool Chart::has_curves() const {
    return std::ranges::any_of(lines, [](const ChartLine& line) { return line.curve != nullptr; });
}

const Curve* Chart::own_curve() const {
    return !lines.empty() && lines.front().run.isEmpty() ? lines.front().curve.get() : nullptr;
}

CurveFrame Chart::frame_in(const QRect& field, const RunAxis& axis, const Scale& across) const {
    std::optional<Range> all;
    for (const ChartLine& line : lines) {
        if (const std::optional<Range> own =
                line.curve ? line.curve->heights(axis.positions_in_view(), is_logarithmic) : std::nullopt) {
            const Range so_far = all.value_or(*own);
            all = {.low = std::min(so_far.low, own->low), .high = std::max(so_far.high, own->high)};
        }
    }
    Range heights = all.value_or(Range());
    if (heights.length() == 0) {
        const double margin = is_logarithmic || heights.low == 0 ? 0.1 : std::abs(heights.low) / 10;
        heights = {.low = heights.low - margin, .high = heights.high + margin};
    }
    return {.field = field,
            .axis = &axis,
            .across = across,
            .up = {.values = heights,
                   .pixels = {.low = field.bottom() - px(6) + 0.0, .high = field.top() + px(7) + 0.0}},
            .is_logarithmic = is_logarithmic};
}

void Chart::draw(QPainter& painter, const CurveFrame& frame) const {
    draw_chart_title(painter, frame.field, *this);
    if (violins) {
        violins->draw(painter, frame.field, *frame.axis, frame.across);
        return;
    }
    if (!has_curves()) {
        draw_text(painter, frame.field, note, {.tone = Tone::Muted}, Qt::AlignHCenter);
        return;
    }
    draw_chart_grid(painter, frame);
    painter.save();
    painter.setClipRect(frame.field.adjusted(0, 0, px(4), 0));
    painter.setRenderHint(QPainter::Antialiasing);
    // Overlaid runs lie behind the current one.
    for (const ChartLine& line : std::views::reverse(lines)) {
        if (line.curve) {
            line.curve->draw(painter, frame, line.colour(), line.stroke);
        }
    }
    painter.restore();
}

QString Chart::describe(double position, std::string_view unit) const {
    QStringList text;
    for (const ChartLine& line : lines) {
        if (line.curve) {
            const ScalarSeries::Point& point = line.curve->nearest(position);
            text << (line.run.isEmpty() ? QString() : line.run + ": ") +
                        qformat("%1 %2 at %3 %4", line.curve->logged().name, value_text(point.value), unit,
                                rounded_text(point.position));
        }
    }
    return text.join('\n');
}

}  // namespace ckptscope::ui
