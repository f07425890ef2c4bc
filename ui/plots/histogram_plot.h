#pragma once

#include "core/backend/references.h"
#include "core/model/results/histogram.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// How a variable's finite values are distributed, perhaps over those of an earlier one. Zooming counts anew.
class HistogramPlot : public Plot {
    Q_OBJECT

public:
    HistogramPlot(Session& session, const QString& name);

    /// Either may be null. `known`, if it has bins, is all of a lone variable's histogram, and saves reading
    /// it.
    void show_variables(VariableRef variable, VariableRef before, const Histogram& known = {});
    void set_logarithmic(bool on);

    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    std::vector<Zoomable> zoomables() override;
    void view_changed() override;

    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QRect field() const;
    Scale scale() const;
    void take(std::vector<Histogram> histograms);
    void draw_axes(QPainter& painter, const Scale& up) const;

    /// The earlier one first, if there is one.
    std::vector<VariableRef> variables_;
    /// For each variable, over all values and over those in view.
    std::vector<Histogram> whole_;
    std::vector<Histogram> shown_;
    QString trouble_;
    bool is_logarithmic_ = false;
    Zoom zoom_;
    Download download_;
    JobSlot counting_;
};

}  // namespace ckptscope::ui
