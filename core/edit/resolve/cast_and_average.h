#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/edit/draft.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// Gives the revision's floats the draft's mean and cast. Counters stay as they are, also those that are
/// stored as floats. It reads the values, unless the cache knows them, to tell what will not fit.
void blend(const OpenDraft& draft, ResolvedEdit& resolved, const Cache& cache, Remarks& remarks,
           JobContext& job);

}  // namespace ckptscope
