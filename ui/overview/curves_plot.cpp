#include "ui/overview/curves_plot.h"

#include <QMouseEvent>

#include <algorithm>
#include <cmath>

#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

constexpr int kRunNamesWidth = 260;
constexpr int kRunNameHeight = 20;

/// The theme's colours first, and then hues that lie as far apart as can be.
QColor colour_of_line(std::size_t line) {
    constexpr std::size_t kGoldenAngle = 137;
    if (line < kScopeColours) {
        return theme().scope(line);
    }
    return QColor::fromHsl(static_cast<int>(line * kGoldenAngle % 360), 105, line % 2 == 0 ? 110 : 150);
}

}  // namespace

CurvesPlot::CurvesPlot(Session& session) : Plot(session, "Curves of the runs") {}

void CurvesPlot::show_lines(std::vector<Line> lines, const QString& unit, const QString& note) {
    lines_ = std::move(lines);
    unit_ = unit;
    note_ = note;
    hovered_.reset();
    Range bounds{.low = HUGE_VAL, .high = -HUGE_VAL};
    for (const Line& line : lines_) {
        bounds.low = std::min(bounds.low, line.curve->logged().points.front().position);
        bounds.high = std::max({bounds.high, bounds.low + 1, line.curve->logged().points.back().position});
    }
    axis_.zoom().move_bounds(lines_.empty() ? Range() : bounds, 1);
    setAccessibleDescription(lines_.empty() ? note : qstr(count_of(lines_.size(), "curve")));
    update();
}

CurveFrame CurvesPlot::frame() const {
    const QRect field =
        rect().adjusted(px(72), px(12), -std::min(px(kRunNamesWidth), width() / 3) - px(16), -px(44));
    Range heights{.low = HUGE_VAL, .high = -HUGE_VAL};
    for (const Line& line : lines_) {
        if (const std::optional<Range> own =
                line.curve->heights(axis_.positions_in_view(), is_logarithmic())) {
            heights = {.low = std::min(heights.low, own->low), .high = std::max(heights.high, own->high)};
        }
    }
    heights = heights.low <= heights.high ? heights : Range();
    const double margin = std::max({heights.length() / 25, std::abs(heights.high) * 1e-6, 1e-12});
    return {.field = field,
            .axis = &axis_,
            .across = {.values = axis_.positions_in_view(),
                       .pixels = {.low = field.left() + 0.0, .high = field.right() + 0.0}},
            .up = {.values = {.low = heights.low - margin, .high = heights.high + margin},
                   .pixels = {.low = field.bottom() + 0.0, .high = field.top() + 0.0}},
            .is_logarithmic = is_logarithmic()};
}

QRect CurvesPlot::name_rect(std::size_t line) const {
    const int room = std::min(px(kRunNamesWidth), width() / 3);
    return {width() - room, px(8) + (static_cast<int>(line) * px(kRunNameHeight)), room - px(16),
            px(kRunNameHeight)};
}

std::optional<std::size_t> CurvesPlot::line_at(const QPoint& at) const {
    const CurveFrame chart = frame();
    std::optional<std::size_t> nearest;
    double least = px(24);
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        if (name_rect(line).contains(at)) {
            return line;
        }
        const QPointF point = chart.point_of(lines_[line].curve->nearest(chart.across.value(at.x())));
        if (const double distance = std::abs(point.y() - at.y()) + (std::abs(point.x() - at.x()) / 8);
            chart.field.contains(at) && distance < least) {
            least = distance;
            nearest = line;
        }
    }
    return nearest;
}

QString CurvesPlot::describe(const QPoint& at) const {
    const std::optional<std::size_t> line = line_at(at);
    if (!line) {
        return {};
    }
    const ScalarSeries::Point& point = lines_[*line].curve->nearest(frame().across.value(at.x()));
    return qformat("%1\n%2 is %3 at %4 %5", lines_[*line].run, lines_[*line].curve->logged().name,
                   value_text(point.value), unit_, tick_text(point.position));
}

void CurvesPlot::mouseMoveEvent(QMouseEvent* event) {
    if (const std::optional<std::size_t> line = line_at(event->pos());
        std::exchange(hovered_, line) != line) {
        update();
    }
    Plot::mouseMoveEvent(event);
}

void CurvesPlot::leaveEvent(QEvent* /*event*/) {
    hovered_.reset();
    update();
}

void CurvesPlot::draw_axes(QPainter& painter, const CurveFrame& frame) const {
    for (const double tick : frame.up.ticks(px(44))) {
        draw_grid_line(painter, frame.field, frame.up.pixel(tick),
                       frame.is_logarithmic ? tick_text(std::pow(10.0, tick), 3) : tick_text(tick, 6));
    }
    const int below = frame.field.bottom() + px(4);
    for (const double tick : frame.across.ticks(px(90), 1)) {
        draw_text(painter, {static_cast<int>(frame.across.pixel(tick)) - px(45), below, px(90), px(16)},
                  tick_text(tick), kLabelStyle, Qt::AlignHCenter);
    }
    draw_text(painter, {frame.field.left(), below + px(18), frame.field.width(), px(16)}, capitalised(unit_),
              kLabelStyle, Qt::AlignHCenter);
}

void CurvesPlot::draw_names(QPainter& painter) const {
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        QRect room = name_rect(line);
        if (line + 1 < lines_.size() && name_rect(line + 1).bottom() > height()) {
            draw_text(painter, room, qformat("and %1 more: point at a curve", lines_.size() - line),
                      kLabelStyle);
            return;
        }
        painter.fillRect(QRect(room.left(), room.center().y(), px(14), px(3)), colour_of_line(line));
        room.setLeft(room.left() + px(22));
        const TextStyle style{.strong = line == hovered_};
        draw_figure(painter, room, value_text(lines_[line].curve->logged().points.back().value, 4),
                    {.tone = Tone::Muted});
        room.setRight(room.right() - px(64));
        draw_text(
            painter, room,
            fitted_name([this](int row) { return lines_.at(static_cast<std::size_t>(row)).run; },
                        static_cast<int>(line), static_cast<int>(lines_.size()), style.font(), room.width()),
            style);
    }
}

void CurvesPlot::draw(QPainter& painter) const {
    const CurveFrame chart = frame();
    draw_axes(painter, chart);
    draw_names(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    const auto draw_line = [&](std::size_t line, const QColor& colour) {
        const Curve& curve = *lines_[line].curve;
        painter.setClipRect(chart.field);
        curve.draw(painter, chart, colour,
                   lines_.size() <= kScopeColours || line == hovered_ ? Stroke::Smoothed : Stroke::Mean);
        painter.setClipping(false);
        if (const std::optional<ScalarSeries::Point>& end = curve.divergence();
            end && end->position >= chart.across.values.low && end->position <= chart.across.values.high) {
            draw_icon(painter, QPointF(chart.across.pixel(end->position), chart.field.top() + px(8)),
                      Icon::NotFinite, Tone::NotFinite);
        }
    };
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        draw_line(line, hovered_ ? theme().over_surface(colour_of_line(line), 0.3F) : colour_of_line(line));
    }
    if (hovered_) {
        draw_line(*hovered_, colour_of_line(*hovered_));
    }
}

}  // namespace ckptscope::ui
