#pragma once

#include "app/cli/commands.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope::cli {

/// `embeddings --key`: searches these tables and their slots. Returns `Exit::No` if none has the key.
Exit look_up_key(const Invocation& call, const CheckpointPtr& checkpoint, std::vector<TablePtr> tables,
                 const EmbeddingsOptions& options);

}  // namespace ckptscope::cli
