#pragma once

#include "ui/history/curve.h"
#include "ui/history/run_axis.h"
#include "ui/history/violin_plot.h"
#include "ui/plots/plot.h"
#include "ui/session/save_status.h"

namespace ckptscope::ui {

/// A run's saves on an axis of steps or passes, below a curve or violin plots.
class Timeline : public Plot {
    Q_OBJECT

public:
    /// `axis` must outlive the timeline.
    Timeline(Session& session, RunAxis& axis);

    /// Each of these three replaces what was shown before.
    void show_curve(ScalarSeries series);
    void show_violins(ViolinPlot violins);
    void show_note(const QString& note);

    /// The position of the icon for the save with this index.
    QPoint point_of(std::size_t save) const { return point_at(axis_->positions().at(save)); }
    QPoint point_of(const Save& increment) const { return point_at(increment.position.value_or(0)); }
    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;
    void view_changed() override { Q_EMIT axis_->moved(); }
    void keyPressEvent(QKeyEvent* event) override;

private:
    /// The curve's area. Saves are marked along its lower edge.
    QRect field() const;
    Scale scale() const { return axis_->scale(width()); }
    QPoint point_at(double position) const;
    std::optional<std::size_t> present_save() const;
    std::optional<std::size_t> save_near(int x) const;
    /// Null unless an increment is near `x`, and nearer than any save.
    const Save* increment_near(int x) const;
    QString time_format() const;

    void draw_ticks(QPainter& painter) const;
    void draw_divergence(QPainter& painter) const;
    void draw_saves(QPainter& painter) const;
    /// `taken` holds the rectangles of the captions that are already drawn.
    void draw_increments(QPainter& painter, std::vector<QRect> taken) const;
    void draw_caption(QPainter& painter, const Save& save, const SaveStatus& status, const QRect& room,
                      const QString& time_format) const;

    RunAxis* axis_;
    std::optional<Curve> curve_;
    std::optional<ViolinPlot> violins_;
    QString note_;
};

}  // namespace ckptscope::ui
