#pragma once

#include <QObject>

#include "core/model/run/run.h"
#include "ui/plots/scale.h"

namespace ckptscope::ui {

/// The axis of steps or passes that the timeline and the drift map share, so that a save stands over its
/// column.
class RunAxis : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Makes room for all saves and, if they can be set against it, for a series. Either may be null.
    void fit(const Run* run, const ScalarSeries* series);

    /// For each save of the run.
    const std::vector<double>& positions() const { return positions_; }
    /// False where no save has a step, so that the positions only count the saves.
    bool is_in_steps() const { return is_in_steps_; }
    /// The stretch that belongs to a save: half way to each neighbour.
    Range span_of(std::size_t save) const;
    std::size_t save_nearest(double position) const;

    /// In a plot of this width. What lies to its left is for names.
    Scale scale(int width) const;
    Zoom& zoom() { return zoom_; }

Q_SIGNALS:
    /// It has been zoomed or dragged.
    void moved();

private:
    std::string folder_;
    std::vector<double> positions_;
    bool is_in_steps_ = false;
    double usual_gap_ = 1;
    Zoom zoom_;
};

}  // namespace ckptscope::ui
