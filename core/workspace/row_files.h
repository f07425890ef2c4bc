#pragma once

#include "core/edit/resolve/row_inputs.h"
#include "core/io/storage.h"

namespace ckptscope {

/// Throws if the draft averages a table with that of a save which carries another vocabulary.
void require_same_words(const Storage& storage, const OpenDraft& draft, RowCache& cache, JobContext& job);

/// Reads the list of rows or the vocabularies that a restoration needs.
RowInputs read_row_inputs(const Storage& storage, const Checkpoint& base, const OpenRestoration& restoration,
                          RowCache& cache, JobContext& job);

}  // namespace ckptscope
