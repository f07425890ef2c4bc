#pragma once

#include "core/formats/format.h"
#include "core/model/checkpoint/keyed_table.h"
#include "core/model/run/run.h"

// With SSD storage, a bundle holds only the rows that were in memory. Each part's other rows are beside it in
// `PREFIX-NAME-emb_files/`, with the small bundle `PREFIX-NAME-ssd_record` as their index.
namespace ckptscope::deeprec {

/// Attaches the side files to the table's parts.
void find_side_files(const Storage& storage, Checkpoint& checkpoint, KeyedTable& table, JobContext& job);

/// Removes the `ssd_record` bundles from the run's saves, and adds each side file to the save it belongs to.
void claim_side_files(const Storage& storage, Run& run);

}  // namespace ckptscope::deeprec
