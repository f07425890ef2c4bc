#pragma once

#include "core/base/job_context.h"
#include "core/io/file.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// Reads a table such as Lightning's `metrics.csv` as one series per column, by `step`. A spreadsheet may
/// have sorted or re-saved it. If its numbers are ambiguous, returns no series and adds a finding.
std::vector<ScalarSeries> read_csv_log(const FilePtr& file, Findings& findings, JobContext& job);

}  // namespace ckptscope
