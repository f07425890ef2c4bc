#pragma once

#include "core/analysis/history/drift.h"

namespace ckptscope {

/// If the newest save has NaN or Inf, bisects the run for where they begin, reading about log2(N) saves. The
/// result is an incomplete drift of that save and the clean one before it. If the run has recovered from an
/// earlier NaN, that one may go unseen. Nothing if the newest save is clean, or if only the whole drift can
/// tell.
std::optional<Drift> bisect_not_finite(const Run& run, const OpenSave& open, const Cache& cache,
                                       JobContext& job);

}  // namespace ckptscope
