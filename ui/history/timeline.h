#pragma once

#include "ui/history/curve.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// A run's saves on its axis of steps or passes, under one logged figure.
class Timeline : public Plot {
    Q_OBJECT

public:
    explicit Timeline(Session& session);

    /// Takes the session's run as it is now, with this series, which may be null.
    void refresh(const Series* series);
    void set_logarithmic(bool on);

    /// Where the run's save of this number is marked.
    QPoint point_of(std::size_t save) const;
    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    /// The room for the curve. Saves are marked along its lower edge.
    QRect field() const;
    Scale scale() const;
    std::optional<std::size_t> present_save() const;
    std::optional<std::size_t> save_near(int x) const;
    QString time_format() const;

    void draw_ticks(QPainter& painter) const;
    void draw_divergence(QPainter& painter) const;
    void draw_saves(QPainter& painter) const;
    void draw_caption(QPainter& painter, const Save& save, const QRect& room,
                      const QString& time_format) const;

    /// For each save of the session's run.
    std::vector<double> positions_;
    std::optional<Curve> curve_;
    bool is_logarithmic_ = false;
    Zoom zoom_;
};

}  // namespace ckptscope::ui
