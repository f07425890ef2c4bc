#include "core/analysis/values/row_survey.h"

#include "core/analysis/values/row_tally.h"

namespace ckptscope {

RowSurvey survey_rows(const Variable& variable, const Variable* before, std::size_t most, JobContext& job) {
    const auto start = [&](std::size_t /*item*/) { return RowTally(variable, most); };
    return value_of(Scan({ScanItem{.variable = &variable, .before = before}}).tally(start, job).front())
        .finish();
}

}  // namespace ckptscope
