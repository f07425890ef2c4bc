#pragma once

#include <QWheelEvent>

#include <functional>

#include "core/model/results/matrix.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// The norms of a matrix's rows or columns, in their order. The outliers are marked and labelled.
class NormsPlot : public Plot {
    Q_OBJECT

public:
    /// Gives a row's token. Where it gives none, the row goes by its number.
    using Labeller = std::function<QString(std::int64_t index)>;

    /// `noun` is "row" or "column".
    NormsPlot(Session& session, const QString& name, std::string noun);

    /// `label` may be empty, and must own what it uses. With `by_key`, the indices are a keyed table's keys.
    void show_norms(LineNorms norms, Labeller label = {}, bool by_key = false);
    /// Shows a message instead of the norms.
    void show_note(const QString& note);
    const LineNorms& norms() const { return norms_; }

    /// For the plot's heading: "3 outliers", or "2 with NaN or Inf". Empty while there are no norms.
    QString remark() const;
    /// Where the outlier of this rank is marked. Nullopt if there is none.
    std::optional<QPointF> point_of(std::size_t rank) const;

    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    /// The user has clicked an outlier.
    void line_chosen(std::int64_t index);

protected:
    QString empty_note() const override { return note_; }
    void draw(QPainter& painter) const override;
    /// There is nothing to zoom, so the wheel scrolls the pane around the plot.
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
    void click(const QPoint& at) override;

private:
    QRect field() const;
    Scale up() const;
    /// The middle of one of the profile's stretches.
    double x_of(std::size_t stretch) const;
    std::size_t stretch_of(std::int64_t index) const;
    QString token_of(std::int64_t index) const { return label_ ? label_(index) : QString(); }
    const LineNorms::Entry* outlier_at(const QPoint& at) const;
    void draw_axis(QPainter& painter) const;
    void draw_outliers(QPainter& painter) const;

    std::string noun_;
    LineNorms norms_;
    Labeller label_;
    bool by_key_ = false;
    QString note_ = " ";
};

}  // namespace ckptscope::ui
