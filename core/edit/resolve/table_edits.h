#pragma once

#include "core/edit/resolve/restoring.h"

// A draft is resolved with one variable for each keyed table, so that no edit can change only a piece of a
// table. Afterwards, the tables are expanded into stored entries again.
namespace ckptscope {

/// The same draft on `folded` checkpoints. Throws if it names only some of a table's entries.
OpenDraft folded(const OpenDraft& draft);

/// Restores, partitions, filters and renames the tables among a folded draft's items. It reads the keys of
/// those whose rows move.
void resolve_tables(const OpenDraft& draft, const std::vector<Match>& matches, ResolvedEdit& resolved,
                    Remarks& remarks, JobContext& job);

/// Replaces each table with its entries, and the folded base with `stored`.
void unfold(ResolvedEdit& resolved, const CheckpointPtr& stored);

}  // namespace ckptscope
