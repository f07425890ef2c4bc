#pragma once

#include "app/cli/commands.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope::cli {

/// `embeddings --key`, in these tables and their slots. The answer is no if none of them knows the key.
Exit look_up_key(const Invocation& call, const CheckpointPtr& checkpoint, std::vector<TablePtr> tables,
                 const EmbeddingsOptions& options);

}  // namespace ckptscope::cli
