#pragma once

#include "core/edit/resolve/restoring.h"

namespace ckptscope {

/// The base, and all others that the draft reads.
std::vector<CheckpointPtr> checkpoints_of(const OpenDraft& draft);

/// Resolves a draft's edits for a writer of `format`. It reads no values, and throws on an edit that cannot
/// be made or that would copy damaged data. `matches` are those of the draft's restorations. The draft has
/// one variable for each keyed table.
ResolvedEdit resolve_edit(const OpenDraft& draft, const std::vector<Match>& matches, const FormatInfo& format,
                          bool force, const Cache& cache, Remarks& remarks, JobContext& job);

}  // namespace ckptscope
