#pragma once

#include "core/edit/resolve/restoring.h"
#include "core/edit/resolve/row_inputs.h"

namespace ckptscope {

/// Narrows the matches to the rows that their restorations ask for, and refuses those whose rows would go to
/// other words. `inputs` has an element for each restoration.
void choose_rows(const OpenDraft& draft, const std::vector<RowInputs>& inputs, std::vector<Match>& matches,
                 const Cache& cache, RowCache& row_cache, Remarks& remarks, JobContext& job);

}  // namespace ckptscope
