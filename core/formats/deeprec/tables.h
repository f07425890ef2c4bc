#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/keyed_table.h"

// DeepRec's EmbeddingVariables, each of which is several plain entries of a TensorFlow bundle.
namespace ckptscope::deeprec {

extern const TableScheme kFullScheme;
extern const TableScheme kIncrementScheme;

/// The tables that the checkpoint's entries make up under a scheme, in byte order of their names. It gives
/// those entries their roles, and adds findings for what does not fit together.
std::vector<KeyedTable> find_tables(Checkpoint& checkpoint, const TableScheme& scheme);

/// Makes a table one of the checkpoint's, and its entries variables. The caller sorts both lists.
void add_table(Checkpoint& checkpoint, KeyedTable table);

}  // namespace ckptscope::deeprec
