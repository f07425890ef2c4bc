#pragma once

#include "core/model/edit/draft.h"

namespace ckptscope {

/// The variables of the base that the draft's cast applies to, for `Backend::cast_losses`.
std::vector<std::size_t> variables_to_cast(const OpenDraft& draft);

}  // namespace ckptscope
