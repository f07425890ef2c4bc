#pragma once

#include "tests/support/rank_models.h"

// Megatron-LM's saves of bfloat16 training. The gaps in buckets are NaN.
namespace ckptscope::test::sharded {

inline constexpr const char* kWords = "embedding.word_embeddings.weight";

/// It can be cut for 1, 2, 3 or 6 tensor ranks. If it is tied, the head is the embedding's alias.
Model gpt_model(std::uint64_t step, std::uint64_t layers = 2, bool is_tied = true);

struct MegatronJob {
    enum class Optimizer : std::uint8_t {
        None,
        Plain,
        /// In `distrib_optim.pt` beside rank files. In `torch_dist`, by name with the master as `param`.
        Distributed,
        /// These two are only for `torch_dist`.
        FlattenedRanges,
        Buckets,
    };

    std::uint64_t tensor_ranks = 1;
    std::uint64_t stages = 1;
    /// The layers in each chunk, in the model's order. More chunks than stages are virtual stages.
    std::vector<std::uint64_t> chunks = {2};
    std::uint64_t data_ranks = 1;
    bool is_gated = true;
    Optimizer optimizer = Optimizer::Plain;
    /// Otherwise `torch_dist` has the item `common_state`.
    bool has_common_file = true;
    double checkpoint_version = 3;
    pt::Pairs more_arguments;

    Tree rank_files(const Model& model) const;
    /// Of one stage.
    Tree torch_dist(const Model& model) const;

    /// Without the buckets. A tied head is stored only in the rank files of several stages.
    Contents contents(const Model& model) const;
};

}  // namespace ckptscope::test::sharded
