#pragma once

#include "core/edit/resolve/restoring.h"

namespace ckptscope {

/// Gives the items their values with the draft's adapter merged in, if it has one.
void merge_adapter(const OpenDraft& draft, bool force, ResolvedEdit& resolved, const Cache& cache,
                   Remarks& remarks, JobContext& job);

/// Refuses the LoRA weights that their source multiplies by another scale than the base does.
void refuse_other_scales(const OpenDraft& draft, std::vector<Match>& matches);

}  // namespace ckptscope
