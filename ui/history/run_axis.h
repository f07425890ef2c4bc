#pragma once

#include <QObject>

#include "core/model/run/run.h"
#include "ui/plots/scale.h"

namespace ckptscope::ui {

/// The axis of steps or passes that the timeline and the drift map share, so that each save lines up with its
/// column.
class RunAxis : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Fits the axis to all saves, and to `series` if the saves have steps. Either may be null.
    void fit(const Run* run, const ScalarSeries* series);

    /// The position of each save of the run.
    const std::vector<double>& positions() const { return positions_; }
    /// False if no save has a step. The positions are then just the saves' order.
    bool is_in_steps() const { return is_in_steps_; }
    /// The range of the axis that belongs to a save: halfway to each neighbour.
    Range span_of(std::size_t save) const;
    std::size_t save_nearest(double position) const;

    /// The scale for a plot of this width. It leaves room for names on the left.
    Scale scale(int width) const;
    Zoom& zoom() { return zoom_; }

Q_SIGNALS:
    /// Emitted after a zoom or a drag.
    void moved();

private:
    std::string folder_;
    std::vector<double> positions_;
    bool is_in_steps_ = false;
    double usual_gap_ = 1;
    Zoom zoom_;
};

}  // namespace ckptscope::ui
