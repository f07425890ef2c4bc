#pragma once

#include "core/edit/resolve/row_inputs.h"
#include "core/edit/resolve/row_transfers.h"

namespace ckptscope {

/// Moves each word's row in a weight that the vocabulary indexes. Any other weight is restored whole.
void follow_vocabulary(const RowFamily& family, const RowInputs& inputs, Remarks& remarks, JobContext& job);

/// Refuses a restore by position that would give a word the row of another. `rows` may be empty for all.
void refuse_other_words(const RowFamily& family, const RowInputs& inputs, const TakenRows& rows);

}  // namespace ckptscope
