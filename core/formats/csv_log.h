#pragma once

#include "core/base/job_context.h"
#include "core/io/file.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// The column that gives a row's place in training, and the number to add to it.
struct LogAxis {
    std::string_view column = "step";
    std::uint64_t offset = 0;
};

/// Reads a table such as Lightning's `metrics.csv` as one series per column, along `axis`. A spreadsheet may
/// have sorted or re-saved it. If its numbers are ambiguous, returns no series and adds a finding.
std::vector<ScalarSeries> read_csv_log(const FilePtr& file, Findings& findings, JobContext& job,
                                       LogAxis axis = {});

}  // namespace ckptscope
