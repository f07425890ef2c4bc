#pragma once

#include "core/edit/resolve/restoring.h"

// A draft is resolved with one variable for each keyed table, so that no edit can change only a piece of a
// table.
namespace ckptscope {

/// The same draft with one variable for each keyed table. Throws if it names only some of a table's entries.
OpenDraft join_tables(const OpenDraft& draft);

/// Restores, partitions, filters and renames the tables among the items of such a draft. It reads the keys of
/// those whose rows move.
void resolve_tables(const OpenDraft& draft, const std::vector<Match>& matches, ResolvedEdit& resolved,
                    Remarks& remarks, JobContext& job);

/// Replaces the item of each table with the entries that a file stores it as.
void store_tables_as_entries(ResolvedEdit& resolved);

}  // namespace ckptscope
