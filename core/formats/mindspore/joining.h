#pragma once

#include "core/formats/mindspore/rank_files.h"
#include "core/model/checkpoint.h"

namespace ckptscope::mindspore {

/// Gives `checkpoint`, whose path lies beside the rank folders, the variables that the ranks hold together.
void join_ranks(const Storage& storage, const RankFiles& ranks, Checkpoint& checkpoint, Progress& progress);

}  // namespace ckptscope::mindspore
