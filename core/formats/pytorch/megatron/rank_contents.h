#pragma once

#include "core/formats/pytorch/ranks/rank_file.h"

namespace ckptscope::pytorch::megatron {

inline constexpr std::string_view kMasterSlot = "fp32_param";

/// The tensors of one `model_optim_rng.pt`, with their local shapes and layer numbers.
struct RankContents {
    struct Weight {
        Variable tensor;
        /// The number of its virtual stage.
        std::size_t chunk = 0;
        /// Its master and moments, named by their slots.
        std::vector<Variable> slots;
    };

    /// In the model's order.
    std::vector<Weight> weights;
    std::size_t chunks = 0;
    /// Its iteration and its numbers of ranks, as a phrase. All files of a save have the same.
    std::string origin;
    /// The optimizer's tensors under their stored names, if they cannot be matched to the weights.
    std::vector<Variable> unmatched;

    static RankContents in(RankFile& file);
};

}  // namespace ckptscope::pytorch::megatron
