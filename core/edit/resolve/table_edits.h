#pragma once

#include "core/edit/resolve/restoring.h"

// A draft is worked out with one variable for each keyed table, so that no edit can reach into one. Only then
// do the tables become stored entries again.
namespace ckptscope {

/// The same draft on `folded` checkpoints. Throws if it names only some of a table's entries.
OpenDraft folded(const OpenDraft& draft);

/// Restores, partitions, filters and renames the tables among a folded draft's items. It reads the keys of
/// those whose rows move.
void resolve_tables(const OpenDraft& draft, const std::vector<Match>& matches, ResolvedEdit& resolved,
                    Remarks& remarks, JobContext& job);

/// Puts each table's entries in its place, and `stored` in that of the folded base.
void unfold(ResolvedEdit& resolved, const CheckpointPtr& stored);

}  // namespace ckptscope
