#pragma once

#include <vector>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope::paddle {

bool is_log_file(std::string_view name);

/// The costs and evaluators in the trainer's log. The log is standard error, kept wherever the user sent it:
/// we take the logs in the run's folder, or else those above it that saved into a folder of the run's name.
std::vector<ScalarSeries> read_log_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job);

}  // namespace ckptscope::paddle
