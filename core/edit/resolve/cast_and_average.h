#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/edit/draft.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// Averages and casts the floats of `resolved` as the draft asks. Counters are left unchanged, even those
/// stored as floats. Reads the values, unless their statistics are cached, to find what will not fit the
/// dtype.
void blend(const OpenDraft& draft, ResolvedEdit& resolved, const Cache& cache, Remarks& remarks,
           JobContext& job);

}  // namespace ckptscope
