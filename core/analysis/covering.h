#pragma once

#include "core/base/progress.h"
#include "core/model/coverage.h"

namespace ckptscope {

/// Throws for a cycle on the way to a Save op. Any other is a finding.
Coverage trace_coverage(const Graph& graph, Progress& progress);

}  // namespace ckptscope
