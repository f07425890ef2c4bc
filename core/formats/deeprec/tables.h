#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/keyed_table.h"

// DeepRec's EmbeddingVariables, each of which is several plain entries of a TensorFlow bundle.
namespace ckptscope::deeprec {

extern const TableScheme kFullScheme;
extern const TableScheme kIncrementScheme;

/// Finds the tables that the checkpoint's entries form under a scheme, in byte order of their names. Sets the
/// roles of those entries, and adds findings for inconsistencies.
std::vector<KeyedTable> find_tables(Checkpoint& checkpoint, const TableScheme& scheme);

/// Adds a table to the checkpoint, and its entries as variables. The caller sorts both lists.
void add_table(Checkpoint& checkpoint, KeyedTable table);

}  // namespace ckptscope::deeprec
