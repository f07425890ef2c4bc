#pragma once

#include "core/analysis/history/save_sequence.h"
#include "core/analysis/scan/share.h"

namespace ckptscope {

/// Reads one share of what `trace_drift` would, into the cache. The shares split the variables, so that each
/// save is read once. If a save has too few or too unequal variables for that, they split the saves too.
void trace_drift_share(const Run& run, const OpenSave& open, Share share, const Cache& cache,
                       JobContext& job);

}  // namespace ckptscope
