#pragma once

#include "ui/history/charts.h"
#include "ui/plots/colours.h"
#include "ui/plots/plot.h"
#include "ui/session/save_status.h"

namespace ckptscope::ui {

/// A run's saves on an axis of steps or passes, below its stacked charts. Faults are shaded.
class Timeline : public Plot {
    Q_OBJECT

public:
    /// `axis` and `charts` must outlive the timeline.
    Timeline(Session& session, RunAxis& axis, Charts& charts);

    /// The position of the icon for the save with this index.
    QPoint point_of(std::size_t save) const { return point_at(axis_->places().at(save)); }
    QPoint point_of(const Save& increment) const {
        return point_at(axis_->place_of(increment.position.value_or(0)));
    }
    /// The area of the chart with this index.
    QRect field_of(std::size_t chart) const;
    /// The peak of the loss after a fault, which is marked.
    const std::optional<ScalarSeries::Point>& spike() const { return spike_; }
    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;
    void view_changed() override { Q_EMIT axis_->moved(); }
    void add_to_menu(QMenu& menu, const QPoint& at) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* /*event*/) override { legend_->resize(width() - px(32), px(24)); }

private:
    /// The stretch of training in which a fault began.
    struct Band {
        Range places;
        QString label;
        QString message;
        Tone tone = Tone::Warning;
    };

    void refresh();
    std::vector<Legend::Entry> legend_entries() const;

    /// The area of all charts. Saves are marked along its lower edge.
    QRect field() const;
    Scale scale() const { return axis_->scale(width()); }
    QPoint point_at(double place) const;
    QRect rect_of(const Band& band) const;
    std::optional<std::size_t> chart_at(const QPoint& at) const;
    std::optional<std::size_t> save_near(int x) const;
    /// Null unless an increment is near `x`, and nearer than any save.
    const Save* increment_near(int x) const;

    // These are in timeline_painting.cpp. `taken` holds the rectangles of the labels drawn so far.
    void draw_bands(QPainter& painter) const;
    void draw_band_labels(QPainter& painter, std::vector<QRect>& taken) const;
    void draw_divergence(QPainter& painter, const Curve& curve, const QRect& room,
                         std::vector<QRect>& taken) const;
    void draw_spike(QPainter& painter, const CurveFrame& frame, std::vector<QRect>& taken) const;
    void draw_saves(QPainter& painter, std::vector<QRect>& taken) const;
    void draw_increments(QPainter& painter, std::vector<QRect>& taken) const;
    void draw_save_label(QPainter& painter, const Save& save, int x, std::vector<QRect>& taken) const;
    void draw_ticks(QPainter& painter, std::vector<QRect>& taken) const;

    RunAxis* axis_;
    Charts* charts_;
    /// Only for exported pictures.
    Legend* legend_ = new Legend([this] { return legend_entries(); });
    std::vector<Band> bands_;
    std::optional<ScalarSeries::Point> spike_;
    /// If the saves' labels are not their steps, the steps get a row of their own above the charts.
    bool has_row_of_steps_ = false;
};

}  // namespace ckptscope::ui
