#pragma once

#include "ui/history/curve.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// One logged series of several runs on one chart, with their names beside it.
class CurvesPlot : public Plot {
public:
    struct Line {
        QString run;
        std::shared_ptr<const Curve> curve;
    };

    explicit CurvesPlot(Session& session);

    /// `note` is shown if there are no lines. `unit` is what the runs count, such as "step".
    void show_lines(std::vector<Line> lines, const QString& unit, const QString& note);
    const std::vector<Line>& lines() const { return lines_; }
    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override { return lines_.empty() ? note_ : QString(); }
    void draw(QPainter& painter) const override;
    std::vector<Zoomable> zoomables() override { return {{.zoom = &axis_.zoom(), .scale = frame().across}}; }
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    CurveFrame frame() const;
    QRect name_rect(std::size_t line) const;
    std::optional<std::size_t> line_at(const QPoint& at) const;
    void draw_axes(QPainter& painter, const CurveFrame& frame) const;
    void draw_names(QPainter& painter) const;

    std::vector<Line> lines_;
    QString unit_;
    QString note_ = " ";
    RunAxis axis_;
    std::optional<std::size_t> hovered_;
};

}  // namespace ckptscope::ui
