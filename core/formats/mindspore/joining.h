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

/// Nothing links a strategy file to a save, so this samples the values for signs of a wrong join: replicas
/// that differ, or pieces that are identical. Each suspect variable gets an error, and cannot be read.
void reject_misjoined(Checkpoint& checkpoint, StrategyKnowledge knowledge, JobContext& job);

}  // namespace ckptscope::mindspore
