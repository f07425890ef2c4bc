#pragma once

#include <QPainter>

#include "core/model/run/run.h"
#include "ui/plots/scale.h"

namespace ckptscope::ui {

/// A logged series, prepared so that drawing stays fast at any length and zoom.
class Curve {
public:
    explicit Curve(ScalarSeries series);

    const ScalarSeries& logged() const { return logged_; }
    const std::optional<ScalarSeries::Point>& divergence() const { return divergence_; }
    /// The logged point that is closest to a position.
    const ScalarSeries::Point& nearest(double position) const;

    /// Draws the grid with its labels to the left of `field`, and the lines in it.
    void draw(QPainter& painter, const QRect& field, const Scale& across, bool is_logarithmic) const;

private:
    ScalarSeries logged_;
    ScalarSeries smoothed_;
    std::optional<ScalarSeries::Point> divergence_;
};

/// Examples: "NaN", "Inf", "0.4312"
QString value_text(double value);

}  // namespace ckptscope::ui
