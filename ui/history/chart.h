#pragma once

#include <memory>

#include "ui/history/curve.h"
#include "ui/history/violin_plot.h"

namespace ckptscope::ui {

/// Says which curve is meant, in any run.
struct CurveId {
    enum class Kind : std::uint8_t {
        TrainLoss,
        EvalLoss,
        GradientNorm,
        LearningRate,
        Logged,
        /// These two are of the selected variable.
        Norm,
        Distribution,
        /// From the current run to each overlaid run.
        Distance,
    };

    Kind kind = Kind::Logged;
    /// The name of a `Logged` series.
    std::string name;

    bool operator==(const CurveId&) const = default;
};

/// One line of a chart.
struct ChartLine {
    CurveId id;
    /// Null for a distribution, and while there is nothing to draw.
    std::shared_ptr<const Curve> curve;
    QString title;
    Stroke stroke = Stroke::Plain;
    /// The title of the overlaid run. Empty for the current run.
    QString run;
    /// A rank for `Theme::scope`. Without one, the line has the colour of text.
    std::optional<std::size_t> hue;

    QColor colour() const;
};

/// One of the plots that are stacked on the run's axis.
struct Chart {
    QString title;
    /// What the values are, such as a variable's name.
    QString subtitle;
    /// The current run's lines come first.
    std::vector<ChartLine> lines;
    std::shared_ptr<const ViolinPlot> violins;
    /// Why there is nothing to draw.
    QString note;
    bool is_logarithmic = false;
    /// Its share of the height.
    int weight = 2;

    bool has_curves() const;
    /// The first curve of the current run. May be null.
    const Curve* own_curve() const;
    CurveFrame frame_in(const QRect& field, const RunAxis& axis, const Scale& across) const;
    /// Draws the title and the grid's labels to the left of the frame, and the lines in it.
    void draw(QPainter& painter, const CurveFrame& frame) const;
    /// The value of each line near a position.
    QString describe(double position, std::string_view unit) const;
};

}  // namespace ckptscope::ui
