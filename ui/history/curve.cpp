#include "ui/history/curve.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/model/run/loss_curve.h"
#include "ui/style/painting.h"

namespace ckptscope::ui {
namespace {

using Points = std::span<const ScalarSeries::Point>;

/// The points in view, and one to each side so that lines run to the edges.
Points around(const ScalarSeries& series, const Range& view) {
    const auto first = std::ranges::lower_bound(series.points, view.low, {}, &ScalarSeries::Point::position);
    const auto last = std::ranges::upper_bound(series.points, view.high, {}, &ScalarSeries::Point::position);
    return {first - (first == series.points.begin() ? 0 : 1), last + (last == series.points.end() ? 0 : 1)};
}

/// NaN or Inf if the value cannot be plotted, such as 0 on a log axis.
double height_of(const ScalarSeries::Point& point, bool is_logarithmic) {
    return is_logarithmic ? std::log10(point.value) : point.value;
}

/// The y range. It leaves out far outliers, so that an exploding loss does not flatten the rest.
Range heights_of(Points points, bool is_logarithmic) {
    std::vector<double> heights;
    for (const ScalarSeries::Point& point : points) {
        if (const double height = height_of(point, is_logarithmic); std::isfinite(height)) {
            heights.push_back(std::clamp(height, -1e300, 1e300));
        }
    }
    if (heights.empty()) {
        return {};
    }
    const auto ranked = [&heights](std::size_t rank) {
        const auto nth = heights.begin() + static_cast<std::ptrdiff_t>(rank);
        std::ranges::nth_element(heights, nth);
        return *nth;
    };
    const auto [least, most] = std::ranges::minmax(heights);
    const std::size_t tail = is_logarithmic ? 0 : heights.size() / 20;
    const Range bulk{.low = ranked(tail), .high = ranked(heights.size() - 1 - tail)};
    constexpr double kReach = 4;
    const Range kept = bulk.length() == 0
                           ? Range{.low = least, .high = most}
                           : Range{.low = std::max(least, bulk.low - (kReach * bulk.length())),
                                   .high = std::min(most, bulk.high + (kReach * bulk.length()))};
    const double margin = kept.length() > 0 ? kept.length() / 14 : std::max(std::abs(kept.low), 1.0) / 10;
    return {.low = kept.low - margin, .high = kept.high + margin};
}

/// Keeps only the first, lowest, highest and last point of each pixel column. The line looks the same.
std::vector<QPolygonF> lines_through(Points points, const Scale& across, const Scale& up,
                                     bool is_logarithmic) {
    constexpr double kFar = 1e5;
    std::vector<QPolygonF> lines(1);
    for (const ScalarSeries::Point& point : points) {
        const double height = height_of(point, is_logarithmic);
        QPolygonF& line = lines.back();
        if (!std::isfinite(height)) {
            lines.resize(lines.size() + (line.isEmpty() ? 0 : 1));
            continue;
        }
        const QPointF at(std::clamp(across.pixel(point.position), -kFar, kFar),
                         std::clamp(up.pixel(height), -kFar, kFar));
        const qsizetype size = line.size();
        if (size < 4 || std::floor(line[size - 4].x()) != std::floor(at.x())) {
            line << at;
            continue;
        }
        const auto [top, bottom] = std::minmax({line[size - 3].y(), line[size - 2].y(), line[size - 1].y()});
        line[size - 3].setY(top);
        line[size - 2].setY(bottom);
        line[size - 1] = at;
    }
    return lines;
}

void draw_lines(QPainter& painter, const std::vector<QPolygonF>& lines, const QPen& pen) {
    painter.setPen(pen);
    for (const QPolygonF& line : lines) {
        if (line.size() == 1) {
            painter.drawEllipse(line.front(), 1.5, 1.5);
        }
        // Stroking one long antialiased path takes far longer than stroking its parts.
        for (qsizetype index = 1; index < line.size(); ++index) {
            painter.drawLine(line[index - 1], line[index]);
        }
    }
}

}  // namespace

Curve::Curve(ScalarSeries series)
    : logged_(std::move(series)), smoothed_(smoothed(logged_)), divergence_(find_divergence(logged_)) {}

const ScalarSeries::Point& Curve::nearest(double position) const {
    return *std::ranges::min_element(
        around(logged_, {.low = position, .high = position}), {},
        [position](const ScalarSeries::Point& point) { return std::abs(point.position - position); });
}

void Curve::draw(QPainter& painter, const QRect& field, const Scale& across, bool is_logarithmic) const {
    const Points points = around(logged_, across.values);
    const Scale up{.values = heights_of(points, is_logarithmic),
                   .pixels = {.low = field.bottom() - px(8) + 0.0, .high = field.top() + 0.0}};
    const Scale plain_up{.values = {.low = std::pow(10, up.values.low), .high = std::pow(10, up.values.high)},
                         .pixels = up.pixels};
    // Over less than two decades, ticks at powers of ten would be too few.
    const bool ticks_are_values = is_logarithmic && up.values.length() < 2;
    for (const double tick :
         ticks_are_values ? plain_up.ticks(px(44)) : up.ticks(px(36), is_logarithmic ? 1 : 0)) {
        draw_grid_line(painter, field, up.pixel(ticks_are_values ? std::log10(tick) : tick),
                       tick_text(is_logarithmic && !ticks_are_values ? std::pow(10, tick) : tick));
    }
    painter.save();
    painter.setClipRect(field);
    painter.setRenderHint(QPainter::Antialiasing);
    draw_lines(painter, lines_through(points, across, up, is_logarithmic),
               QPen(theme().over_surface(theme().faint, 0.7F), 1));
    draw_lines(painter, lines_through(around(smoothed_, across.values), across, up, is_logarithmic),
               QPen(theme().text, 1.5, Qt::SolidLine, Qt::RoundCap));
    for (double reached = 0; const ScalarSeries::Point& point : points) {
        const double x = across.pixel(point.position);
        const bool is_passing = !divergence_ || point.position < divergence_->position;
        if (!std::isfinite(point.value) && is_passing && x > reached) {
            draw_icon(painter, QPointF(x, field.top() + px(8)), Icon::NotFinite, Tone::NotFinite);
            reached = x + px(4);
        }
    }
    painter.restore();
}

QString value_text(double value) {
    if (std::isfinite(value)) {
        return rounded_text(value);
    }
    return std::isnan(value) ? "NaN" : "Inf";
}

}  // namespace ckptscope::ui
