#pragma once

#include "core/formats/format.h"
#include "core/model/checkpoint/keyed_table.h"
#include "core/model/run/run.h"

// With SSD storage, a bundle holds only the rows that were in memory. For each part, the others lie beside it
// in `PREFIX-NAME-emb_files/`, with the small bundle `PREFIX-NAME-ssd_record` as their index.
namespace ckptscope::deeprec {

/// Gives the table's parts their side files. `bundles` opens a record.
void find_side_files(const Storage& storage, const Format& bundles, Checkpoint& checkpoint, KeyedTable& table,
                     JobContext& job);

/// Takes the records out of the run's saves, and adds all side files to the saves that they belong to.
void claim_side_files(const Storage& storage, Run& run);

}  // namespace ckptscope::deeprec
