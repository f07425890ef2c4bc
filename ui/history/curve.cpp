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
std::optional<Range> heights_of(Points points, bool is_logarithmic) {
    std::vector<double> heights;
    for (const ScalarSeries::Point& point : points) {
        if (const double height = height_of(point, is_logarithmic); std::isfinite(height)) {
            heights.push_back(std::clamp(height, -1e300, 1e300));
        }
    }
    if (heights.empty()) {
        return std::nullopt;
    }
    const auto ranked = [&heights](std::size_t rank) {
        const auto nth = heights.begin() + static_cast<std::ptrdiff_t>(rank);
        std::ranges::nth_element(heights, nth);
        return *nth;
    };
    const auto [least, most] = std::ranges::minmax(heights);
    const std::size_t tail = heights.size() / 20;
    const Range bulk{.low = ranked(tail), .high = ranked(heights.size() - 1 - tail)};
    constexpr double kReach = 4;
    if (bulk.length() == 0) {
        return Range{.low = least, .high = most};
    }
    // A tenfold spike is always shown whole on a log scale.
    const double reach = std::max(kReach * bulk.length(), is_logarithmic ? 1.0 : 0.0);
    return Range{.low = std::max(least, bulk.low - reach), .high = std::min(most, bulk.high + reach)};
}

/// Keeps only the first, lowest, highest and last point of each pixel column. The line looks the same.
std::vector<QPolygonF> lines_through(Points points, const CurveFrame& frame) {
    std::vector<QPolygonF> lines(1);
    for (const ScalarSeries::Point& point : points) {
        QPolygonF& line = lines.back();
        if (!std::isfinite(height_of(point, frame.is_logarithmic))) {
            lines.resize(lines.size() + (line.isEmpty() ? 0 : 1));
            continue;
        }
        const QPointF at = frame.point_of(point);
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

QPointF CurveFrame::point_of(const ScalarSeries::Point& point) const {
    constexpr double kFar = 1e5;
    return {std::clamp(across.pixel(axis->place_of(point.position)), -kFar, kFar),
            std::clamp(up.pixel(height_of(point, is_logarithmic)), -kFar, kFar)};
}

Curve::Curve(ScalarSeries series) : logged_(std::move(series)), divergence_(find_divergence(logged_)) {
    if (is_long_enough_to_smooth(logged_)) {
        smoothed_ = smoothed(logged_);
    }
    is_positive_ = std::ranges::none_of(logged_.points,
                                        [](const ScalarSeries::Point& point) { return point.value <= 0; });
}

bool Curve::is_of(const ScalarSeries& series) const {
    return std::ranges::equal(logged_.points, series.points, [](const auto& one, const auto& other) {
        return one.position == other.position &&
               (one.value == other.value || (std::isnan(one.value) && std::isnan(other.value)));
    });
}

std::optional<Range> Curve::heights(const Range& positions, bool is_logarithmic) const {
    return heights_of(around(logged_, positions), is_logarithmic);
}

const ScalarSeries::Point& Curve::nearest(double position) const {
    return *std::ranges::min_element(
        around(logged_, {.low = position, .high = position}), {},
        [position](const ScalarSeries::Point& point) { return std::abs(point.position - position); });
}

void Curve::draw(QPainter& painter, const CurveFrame& frame, const QColor& colour, Stroke stroke) const {
    const Range view = frame.axis->positions_in_view();
    const Points points = around(logged_, view);
    const std::vector<QPolygonF> lines = lines_through(points, frame);
    const QPen pen(colour, 1.5, Qt::SolidLine, Qt::RoundCap);
    painter.setBrush(colour);
    if ((stroke == Stroke::Smoothed || stroke == Stroke::Mean) && smoothed_) {
        if (stroke == Stroke::Smoothed) {
            draw_lines(painter, lines, QPen(theme().over_surface(colour, 0.3F), 1));
        }
        draw_lines(painter, lines_through(around(*smoothed_, view), frame), pen);
    } else {
        draw_lines(painter, lines, stroke == Stroke::Dashed ? QPen(colour, 1.2, Qt::DashLine) : pen);
    }
    if (stroke == Stroke::Dashed && std::ssize(points) * px(8) < frame.field.width()) {
        painter.setPen(QPen(theme().surface, 1));
        for (const QPolygonF& line : lines) {
            std::ranges::for_each(line,
                                  [&painter](const QPointF& at) { painter.drawEllipse(at, px(3), px(3)); });
        }
    }
    for (double reached = 0; const ScalarSeries::Point& point : points) {
        if (std::isfinite(point.value) || (divergence_ && point.position >= divergence_->position)) {
            continue;
        }
        if (const double x = frame.across.pixel(frame.axis->place_of(point.position)); x > reached) {
            draw_icon(painter, QPointF(x, frame.field.top() + px(8)), Icon::NotFinite, Tone::NotFinite);
            reached = x + px(4);
        }
    }
}

std::optional<double> value_up_to(const ScalarSeries& series, double position) {
    const auto after = std::ranges::upper_bound(series.points, position, {}, &ScalarSeries::Point::position);
    return after != series.points.begin() ? std::optional((after - 1)->value) : std::nullopt;
}

QString value_text(double value, int digits) {
    if (std::isfinite(value)) {
        return tick_text(value, digits);
    }
    return std::isnan(value) ? "NaN" : "Inf";
}

}  // namespace ckptscope::ui
