#pragma once

#include <vector>

#include "core/model/checkpoint/variable.h"
#include "core/model/results/row_survey.h"

namespace ckptscope {

/// Keeps the `most` rows that moved most since `before`, which is numeric and of the same shape, or null.
/// Throws if either cannot be read.
RowSurvey survey_rows(const Variable& variable, const Variable* before, std::size_t most, JobContext& job);

}  // namespace ckptscope
