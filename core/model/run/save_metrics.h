#pragma once

#include <map>

#include "core/model/run/save_series.h"

namespace ckptscope {

/// The logged value of `metric` for each save that has one, by its name. Throws if it is not logged, or if
/// the log cannot be lined up with the saves.
std::map<std::string, double> metric_of_saves(const Run& run, const std::vector<SaveSeries>& all,
                                              const RunLog& log, const std::string& metric);

/// Whether a value of this name says how good a model is, as `val_loss` or `accuracy` does.
bool is_named_as_a_metric(std::string_view name);
/// Nothing if the name does not show it.
std::optional<bool> is_better_when_higher(std::string_view metric);

/// The logged metric that a run is judged by, and its value in each save.
struct RunMetric {
    /// As it is logged, such as `eval_f1`.
    std::string name;
    bool is_highest = false;
    /// By the saves' names. Empty if the log cannot be lined up with the saves.
    std::map<std::string, double> values;
    /// The save that the framework has as its best, or else the sound save with the best value. Empty if
    /// there is none.
    std::string best_save;
    /// The value of that save. Without such a save, the best in the log. Nullopt if the framework
    /// has picked its best by something else.
    std::optional<double> best;

    /// An evaluation's score, or else its loss. A metric that picks the framework's own best save comes
    /// first. Nullopt if no metric is logged whose name shows which way is better.
    static std::optional<RunMetric> of(const Run& run, const RunLog& log);

    bool ranks_saves() const { return best && !values.empty(); }
    /// For a column of values: "F1", "eval loss".
    std::string title() const;
};

}  // namespace ckptscope
