#pragma once

#include "ui/history/curve.h"
#include "ui/history/run_axis.h"
#include "ui/history/violin_plot.h"
#include "ui/plots/plot.h"
#include "ui/session/save_status.h"

namespace ckptscope::ui {

/// A run's saves on its axis of steps or passes, under a figure or a distribution over the run.
class Timeline : public Plot {
    Q_OBJECT

public:
    /// `axis` must outlive the timeline.
    Timeline(Session& session, RunAxis& axis);

    /// Each takes the place of the others.
    void show_curve(ScalarSeries series);
    void show_violins(ViolinPlot violins);
    void show_note(const QString& note);
    void set_logarithmic(bool on);

    /// Where the run's save of this number is marked.
    QPoint point_of(std::size_t save) const;
    QPoint point_of(const Save& increment) const;
    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;
    void view_changed() override { Q_EMIT axis_->moved(); }
    void keyPressEvent(QKeyEvent* event) override;

private:
    /// The room for the curve. Saves are marked along its lower edge.
    QRect field() const;
    Scale scale() const { return axis_->scale(width()); }
    std::optional<std::size_t> present_save() const;
    std::optional<std::size_t> save_near(int x) const;
    /// Null unless one is near, and nearer than any save.
    const Save* increment_near(int x) const;
    SaveStatus status_of(const Save& save) const;
    QString time_format() const;

    void draw_ticks(QPainter& painter) const;
    void draw_divergence(QPainter& painter) const;
    void draw_saves(QPainter& painter) const;
    /// `taken` is where captions are already.
    void draw_increments(QPainter& painter, std::vector<QRect> taken) const;
    void draw_caption(QPainter& painter, const Save& save, const QRect& room,
                      const QString& time_format) const;

    RunAxis* axis_;
    std::optional<Curve> curve_;
    std::optional<ViolinPlot> violins_;
    QString note_;
    bool is_logarithmic_ = false;
};

}  // namespace ckptscope::ui
