#pragma once

#include "core/backend/references.h"
#include "core/model/results/histogram.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// A histogram of a variable's finite values, optionally over an earlier version's. Zooming recounts.
class HistogramPlot : public Plot {
    Q_OBJECT

public:
    HistogramPlot(Session& session, const QString& name);

    /// Either variable may be null. If `known` has bins, it is the full histogram of a single variable, so
    /// the values need not be read.
    void show_variables(VariableRef variable, VariableRef before, const Histogram& known = {});

    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    std::vector<Zoomable> zoomables() override;
    void view_changed() override;

    void showEvent(QShowEvent* /*event*/) override { view_changed(); }
    void hideEvent(QHideEvent* /*event*/) override { counting_.drop(); }

private:
    QRect field() const;
    Scale scale() const;
    void take(std::vector<Histogram> histograms);
    void draw_axes(QPainter& painter, const Scale& up) const;

    /// The earlier one first, if there is one.
    std::vector<VariableRef> variables_;
    /// One histogram per variable: `whole_` of all values, and `shown_` of those in view.
    std::vector<Histogram> whole_;
    std::vector<Histogram> shown_;
    QString note_;
    Zoom zoom_;
    Download download_;
    JobSlot counting_{session().jobs()};
};

}  // namespace ckptscope::ui
