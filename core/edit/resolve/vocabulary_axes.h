#pragma once

#include "core/edit/resolve/row_inputs.h"

namespace ckptscope {

/// Fills in the `axes` and `undecided` of each restoration that has vocabularies. Returns the draft with the
/// variables that follow a vocabulary, such as an output layer, added to its restoration. Throws if a
/// vocabulary that the user has named fits none of the variables.
OpenDraft with_vocabularies_followed(OpenDraft draft, std::vector<RowInputs>& inputs);

}  // namespace ckptscope
