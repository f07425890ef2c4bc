#pragma once

#include <QObject>

#include <optional>

#include "core/model/run/run.h"
#include "ui/plots/scale.h"

namespace ckptscope::ui {

/// The axis that the timeline and the drift map share, so that each save lines up with its column.
///
/// A position is a step or a pass, and a place is where it is drawn. They are equal unless some saves are so
/// close that their columns would be slivers, as after pruning. The axis is then stretched between those.
class RunAxis : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Fits the axis to all saves, and to the `logged` positions if the saves have steps. `run` may be null.
    void fit(const Run* run, std::optional<Range> logged);

    /// The position and the place of each save of the run. Places always ascend.
    const std::vector<double>& positions() const { return positions_; }
    const std::vector<double>& places() const { return places_; }
    double place_of(double position) const;
    double position_at(double place) const;
    Range positions_in_view() const;

    /// False if no save has a step. The positions are then just the saves' order.
    bool is_in_steps() const { return is_in_steps_; }
    bool is_stretched() const { return is_stretched_; }
    /// The places from the previous save to this one.
    Range span_of(std::size_t save) const;
    std::size_t save_nearest(double place) const;

    /// From places to the pixels of a plot of this width. It leaves room for names on the left.
    Scale scale(int width) const;
    Zoom& zoom() { return zoom_; }

Q_SIGNALS:
    /// Emitted after a zoom or a drag.
    void moved();

private:
    struct Knot {
        double position = 0;
        double place = 0;
    };

    void place_saves(double least_gap);
    double interpolate(double value, double Knot::* from, double Knot::* to) const;

    std::string folder_;
    std::vector<double> positions_;
    std::vector<double> places_;
    /// The saves whose position is not below that of an earlier save.
    std::vector<Knot> knots_;
    /// The width of the first save's column.
    double lead_ = 1;
    bool is_in_steps_ = false;
    bool is_stretched_ = false;
    Zoom zoom_;
};

}  // namespace ckptscope::ui
