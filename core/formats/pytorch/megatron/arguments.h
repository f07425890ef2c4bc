#pragma once

#include "core/formats/pytorch/ranks/rank_file.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::pytorch::megatron {

/// The arguments of the job that matter for joining its ranks.
struct Arguments {
    std::uint64_t tensor_ranks = 1;
    std::uint64_t stages = 1;
    /// With context parallelism, whose ranks share the weights too. 0 if unknown.
    std::uint64_t data_ranks = 0;
    std::uint64_t expert_ranks = 1;
    std::uint64_t layers = 0;
    /// Each rank's `linear_fc1` has gate rows, and then up rows.
    bool is_gated = false;
    bool ties_embeddings = false;
    bool has_distributed_optimizer = false;
    /// The stage changes faster than the data rank among the global ranks.
    bool orders_stages_first = false;

    /// `state` is the dict that has `args`. Nothing if it has none. Throws if the numbers are impossible.
    static std::optional<Arguments> in(const RankFile& file, Id state);

    RankPosition position_of(std::uint64_t global_rank) const;
    /// Adds the numbers of ranks to the facts.
    void describe(Checkpoint& checkpoint) const;
};

}  // namespace ckptscope::pytorch::megatron
