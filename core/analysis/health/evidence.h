#pragma once

#include "core/model/results/pace.h"
#include "core/model/run/fault.h"

namespace ckptscope {

/// How a weight, or one matrix of a stack, moved over an interval.
struct Movement {
    Interval interval;
    double l2 = 0;
    double orthogonal_l2 = 0;
    double norm_before = 0;
    double norm = 0;
};

/// A fault that has been found, and the columns that bound it.
struct Onset {
    Fault fault;
    /// The first column that has it.
    std::size_t column = 0;
    /// The newest column that may be good.
    std::optional<std::size_t> before;
    /// The column that resolves it.
    std::optional<std::size_t> end;
};

/// What the detectors look at: a run's drift, cleared of changes that no training step made.
class Evidence {
public:
    /// Both must outlive this.
    Evidence(const Run& run, const Drift& drift);

    const Drift& drift() const { return *drift_; }
    const SaveSpacing& spacing() const { return spacing_; }
    const std::vector<const Drift::Track*>& weights() const { return weights_; }

    /// Whether a weight is large enough to be judged. Small vectors move erratically.
    static bool is_telling(const Drift::Track& weight);
    /// From column `first` on, in order.
    std::vector<Movement> movements_of(const Drift::Track& track, std::size_t first = 0,
                                       std::optional<std::size_t> slice = {}) const;
    /// Whether the save is left from another attempt, or is as unlike the previous one as a new
    /// initialisation.
    bool starts_a_training(std::size_t column) const { return column > 0 && starts_.at(column) == column; }
    /// The last such column up to `column`, or 0. What came before it says nothing about what is usual.
    std::size_t start_of_training(std::size_t column) const { return starts_.at(column); }
    std::size_t last_start() const { return starts_.empty() ? 0 : starts_.back(); }
    /// The first column after `onset` in which these variables have been put back to values from before it.
    std::optional<std::size_t> repair_of(const std::vector<std::string>& variables, std::size_t onset) const;
    /// The names of the culprits. A small vector counts only if a matrix of its layer is a culprit too.
    std::vector<std::string> names_of(const std::vector<const Drift::Track*>& culprits) const;
    /// The subject of a sentence about these weights: "Layers 13–15", "3 experts in layers 0–1".
    std::string subject_for(const std::vector<const Drift::Track*>& culprits) const;

private:
    const Layers::Placement& place_of(const Drift::Track& weight) const;

    const Drift* drift_;
    SaveSpacing spacing_;
    std::vector<const Drift::Track*> weights_;
    Layers layers_;
    // For each column.
    std::vector<std::size_t> starts_;
    std::vector<bool> is_restored_;
};

/// Two significant digits, as in "about 430 times".
std::string approximately(double number);

}  // namespace ckptscope
