#pragma once

#include <span>

#include "core/model/checkpoint/layers.h"
#include "core/model/results/drift.h"
#include "core/model/run/run.h"

// How fast weights move, allowing for the distance between saves.
namespace ckptscope {

/// The stretch of training between two saves, which are columns of a drift.
struct Interval {
    std::size_t from = 0;
    std::size_t to = 0;
    /// On the run's axis, which usually counts steps.
    double start = 0;
    double length = 0;
};

/// Where a drift's saves lie in training, and which of them continue one another.
class SaveSpacing {
public:
    /// The run must outlive this. It should have been through `Backend::inspect_saves`.
    SaveSpacing(const Run& run, const Drift& drift);

    const Save& save(std::size_t column) const { return *saves_.at(column); }
    /// Nullopt unless the trainer wrote both, in one training, and `to` after `from`.
    std::optional<Interval> between(std::size_t from, std::size_t to) const;
    /// The interval over which a cell's change was measured. Nullopt also if NaN or Inf is involved.
    std::optional<Interval> of(const Drift::Track& track, std::size_t column) const;
    /// Whether the save is left from an abandoned attempt, whose first saves have been overwritten since.
    bool is_left_over(std::size_t column) const { return is_left_over_.at(column); }
    /// False if the saves are only counted, so that any number of steps may lie between two.
    bool knows_lengths() const { return knows_lengths_; }
    /// Example: "between steps 80 and 90"
    std::string text_of(const Interval& interval) const;

private:
    std::string_view unit_;
    std::vector<const Save*> saves_;
    /// For each column, the save that gives its place: itself, or the one before it if it is a copy of that.
    std::vector<const Save*> originals_;
    /// NaN where unknown.
    std::vector<double> positions_;
    bool knows_lengths_ = false;
    std::vector<bool> is_left_over_;
};

/// The most that a change over `length` would be, at the pace of a change of `l2` over `other_length`. Steady
/// gradients make it grow with the length, and noisy ones with its square root.
double change_at_pace(double l2, double other_length, double length);

/// What the drift map can show.
enum class DriftFigure : std::uint8_t {
    /// The norm of the change since the previous save, divided by the norm in that save.
    Change,
    Norm,
    /// The root mean square of the values' changes, divided by the steps between the saves.
    UpdateSize,
    /// The root mean square of the optimizer's second moments.
    SecondMoment,
};

/// Tracks that are totalled together, as if their values were one vector.
struct TrackGroup {
    /// See `WeightGroup`.
    std::string name;
    std::string title;
    bool is_outside = false;
    std::vector<const Drift::Track*> tracks;
    /// For each track, its name within its layer.
    std::vector<std::string> short_names;
};

/// The drift's parameters. The groups point into `drift`.
std::vector<TrackGroup> group_tracks(const Drift& drift, GroupBy by);

using TrackSpan = std::span<const Drift::Track* const>;

/// NaN if no track has the figure in this column.
double figure_of(DriftFigure figure, TrackSpan tracks, std::size_t column, const Drift& drift,
                 const SaveSpacing& spacing);

/// The relative change that the last few intervals lead one to expect in this column, or NaN. It allows for
/// the interval's length, so a long gap that pruning has left is not unusual.
double usual_change(TrackSpan tracks, std::size_t column, const SaveSpacing& spacing);

}  // namespace ckptscope
