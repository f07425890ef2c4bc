#pragma once

#include <functional>
#include <map>

#include "core/analysis/history/save_sequence.h"
#include "core/model/results/drift.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// Reads most complete saves once, and none if the results are cached. `open` may throw. `on_save` gets the
/// partial result after each save. The increment that resuming applies is read too, and gets a last column if
/// it is not clean. `is_wanted` picks the variables; without it, all are read.
Drift trace_drift(const Run& run, const OpenSave& open, const Cache& cache, JobContext& job,
                  const std::function<void(const Drift&)>& on_save = {},
                  const std::function<bool(const Variable&)>& is_wanted = {});

}  // namespace ckptscope
