#pragma once

#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// A bar chart of counts. Each bar has a second, paler count stacked on top.
class BarPlot : public Plot {
public:
    struct Bar {
        /// Drawn under the bar if there is room.
        QString label;
        std::uint64_t solid = 0;
        std::uint64_t pale = 0;
        /// For its tooltip.
        QString description;
        /// The scope whose colour it takes.
        std::size_t scope = kScopeColours;
    };

    using Plot::Plot;

    void show_bars(std::vector<Bar> bars);
    /// Shows a message instead of the bars.
    void show_note(const QString& note);
    const std::vector<Bar>& bars() const { return bars_; }

    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override { return note_; }
    void draw(QPainter& painter) const override;

private:
    QRect field() const;
    void draw_labels(QPainter& painter) const;

    std::vector<Bar> bars_;
    QString note_ = " ";
};

}  // namespace ckptscope::ui
