#pragma once

#include "core/analysis/values/histogram.h"
#include "core/model/checkpoint/keyed_table.h"
#include "core/model/results/table_survey.h"

namespace ckptscope {

/// Ages count back from `step`, or else from the table's latest update. Throws if it cannot be read.
TableSurvey survey_table(const KeyedTable& table, std::optional<std::uint64_t> step, JobContext& job);

}  // namespace ckptscope
