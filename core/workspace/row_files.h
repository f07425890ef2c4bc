#pragma once

#include "core/edit/resolve/row_inputs.h"
#include "core/io/storage.h"

namespace ckptscope {

/// Reads the list of rows or the vocabularies that a restoration needs.
RowInputs read_row_inputs(const Storage& storage, const Checkpoint& base, const OpenRestoration& restoration,
                          RowCache& cache, JobContext& job);

}  // namespace ckptscope
