#pragma once

#include "core/formats/mindspore/rank_files.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::mindspore {

/// How much the strategy files say about the ranks.
enum class StrategyKnowledge : std::uint8_t {
    /// Some stage has no strategy file.
    Missing,
    Cuts,
    /// They have the full shapes too, so a whole tensor is never mistaken for a slice.
    CutsAndShapes,
};

/// Joins the ranks' tensors into the variables of `checkpoint`, whose path is beside the rank folders.
StrategyKnowledge join_ranks(const Storage& storage, const RankFiles& ranks, Checkpoint& checkpoint,
                             JobContext& job);

}  // namespace ckptscope::mindspore
