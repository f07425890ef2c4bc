#pragma once

#include "core/formats/mindspore/rank_files.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::mindspore {

/// How much the strategy files say of the ranks.
enum class StrategyKnowledge : std::uint8_t {
    /// Some stage has no strategy file.
    Missing,
    Cuts,
    /// They have the whole shapes too, so a whole tensor is never taken for a slice.
    CutsAndShapes,
};

/// Gives `checkpoint`, whose path lies beside the rank folders, the variables that the ranks hold together.
StrategyKnowledge join_ranks(const Storage& storage, const RankFiles& ranks, Checkpoint& checkpoint,
                             JobContext& job);

}  // namespace ckptscope::mindspore
