#pragma once

#include <QPainter>

#include "core/backend/backend.h"
#include "ui/history/run_axis.h"

namespace ckptscope::ui {

/// One variable's distribution in each save of a run, on one scale.
class ViolinPlot {
public:
    /// Reads only some saves of a long run, and only a sample of a large variable.
    static ViolinPlot read(const Backend& backend, const Run& run, const std::string& variable,
                           JobContext& job);

    bool is_empty() const { return violins_.empty(); }
    bool is_sample() const { return is_sample_; }
    /// The 1st, 50th and 99th percentile in a save, or nothing if that was not read.
    QString describe(std::size_t save) const;
    /// Draws the grid with its labels to the left of `field`, and the shapes in it.
    void draw(QPainter& painter, const QRect& field, const RunAxis& axis, const Scale& across) const;

private:
    struct Violin {
        /// Indexes the run's saves.
        std::size_t save = 0;
        double low = 0;
        double median = 0;
        double high = 0;
        Histogram histogram;
    };

    std::vector<Violin> violins_;
    bool is_sample_ = false;
};

}  // namespace ckptscope::ui
