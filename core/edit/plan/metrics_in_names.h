#pragma once

#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// Sets the metrics in a new save's name, such as the 0.25 of `epoch-06-0.25.keras`. They stay in the name,
/// so that a script's pattern still finds it. A copy gets its base's. Any other save gets the middle of its
/// series' range, which is not the best whichever way is better.
std::string with_fair_metrics(const std::string& name, const Run& run, const ResolvedEdit& resolved,
                              Remarks& remarks);

}  // namespace ckptscope
