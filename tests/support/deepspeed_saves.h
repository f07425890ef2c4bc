#pragma once

#include "tests/support/rank_models.h"

// DeepSpeed's saves of bfloat16 training. All padding is NaN.
namespace ckptscope::test::sharded {

/// Matrices are the first group, of 57 elements, and the other trained weights the second, of 5.
/// `head.weight` is tied to `embed.weight`.
Model zero_model(std::uint64_t step);
/// Layers 0 and 3 are `tied_modules.embed.weight`. Each of two stages has two layers.
Model pipeline_model(std::uint64_t step);
/// A frozen matrix, its LoRA pair, and a head from `modules_to_save`.
Model peft_model(std::uint64_t step);

struct ZeroJob {
    int stage = 2;
    std::uint64_t ranks = 3;
    bool is_pipeline = false;
    /// The moments are in a list, and without their padding.
    bool is_elastic = false;
    /// As in stage 1 with float32 gradients.
    bool pads_masters = false;
    /// They are added to the model states, or replace the keys there.
    pt::Pairs client_state;

    Tree tag(const Model& model) const;
    Tree universal_tag(const Model& model) const;
    /// A Trainer's `checkpoint-STEP`. Stages 1 and 2 have gathered weights, or PEFT's adapter.
    /// DeepSpeed's own count is `lag` less.
    Tree trainer_save(const Model& model, std::uint64_t lag = 0) const;
    Tree lightning_save(const Model& model) const;

    static Contents contents(const Model& model);
};

/// Example: "bf16_zero_pp_rank_2_mp_rank_00_optim_states.pt"
std::string optimizer_states(std::uint64_t rank, std::uint64_t stage = 0);

}  // namespace ckptscope::test::sharded
