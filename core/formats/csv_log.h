#pragma once

#include "core/base/job_context.h"
#include "core/io/file.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// The columns of a table such as Lightning's `metrics.csv`, over its `step` column. It may have been sorted
/// or saved again by a spreadsheet. One whose figures are in doubt gives none, and a finding.
std::vector<ScalarSeries> read_csv_log(const FilePtr& file, Findings& findings, JobContext& job);

}  // namespace ckptscope
