#pragma once

#include <QPainter>

#include "ui/history/run_axis.h"

namespace ckptscope::ui {

enum class Stroke : std::uint8_t {
    Plain,
    /// A long series is drawn as a running mean over its faint logged values.
    Smoothed,
    /// Only that running mean, for a chart of many series.
    Mean,
    /// With a dot at each value, for what is measured now and then.
    Dashed,
};

/// Where a curve is drawn.
struct CurveFrame {
    QRect field;
    const RunAxis* axis = nullptr;
    Scale across;
    /// On a log scale, its values are powers of ten.
    Scale up;
    bool is_logarithmic = false;

    QPointF point_of(const ScalarSeries::Point& point) const;
};

/// A logged series, prepared so that drawing stays fast at any length and zoom.
class Curve {
public:
    /// The series must not be empty.
    explicit Curve(ScalarSeries series);

    const ScalarSeries& logged() const { return logged_; }
    /// Whether it has exactly the points of `series`.
    bool is_of(const ScalarSeries& series) const;
    /// Whether a log scale can show all its values.
    bool is_positive() const { return is_positive_; }
    const std::optional<ScalarSeries::Point>& divergence() const { return divergence_; }
    /// The logged point that is closest to a position.
    const ScalarSeries::Point& nearest(double position) const;
    /// The y range between two positions. Empty if no value there can be plotted.
    std::optional<Range> heights(const Range& positions, bool is_logarithmic) const;

    void draw(QPainter& painter, const CurveFrame& frame, const QColor& colour, Stroke stroke) const;

private:
    ScalarSeries logged_;
    std::optional<ScalarSeries> smoothed_;
    std::optional<ScalarSeries::Point> divergence_;
    bool is_positive_ = false;
};

/// The last value that was logged up to a position.
std::optional<double> value_up_to(const ScalarSeries& series, double position);

/// Examples: "NaN", "Inf", "0.4312"
QString value_text(double value, int digits = 6);

}  // namespace ckptscope::ui
