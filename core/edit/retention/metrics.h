#pragma once

#include <map>

#include "core/edit/retention/series.h"

namespace ckptscope {

/// The logged value of `metric` for each save that has one, by its name. Throws if it is not logged, or if
/// the log cannot be lined up with the saves.
std::map<std::string, double> metric_of_saves(const Run& run, const std::vector<SaveSeries>& all,
                                              const RunLog& log, const std::string& metric);

}  // namespace ckptscope
