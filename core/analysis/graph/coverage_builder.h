#pragma once

#include "core/base/job_context.h"
#include "core/model/graph/coverage.h"

namespace ckptscope {

/// Throws for a cycle on the way to a Save op. Any other cycle is a finding.
Coverage trace_coverage(const Graph& graph, JobContext& job);

}  // namespace ckptscope
