#pragma once

#include "tests/support/rank_models.h"

// verl's files of DTensors, one set for each rank. The padding of their storages is NaN.
namespace ckptscope::test::sharded {

/// `lm_head.weight` is tied to `model.embed_tokens.weight`, and `model.inv_freq` is a buffer.
Model llama_model(std::uint64_t step);

struct VerlJob {
    Shape mesh = {3};
    /// One for each axis of the mesh. "Replicate" holds copies, and any other cuts axis `dim`.
    std::vector<std::string> placements = {"Shard"};
    /// A weight that has no such axis is cut along its first.
    std::size_t dim = 0;
    /// The mesh is a tensor of ranks, as in torch 2.6, and not a layout.
    bool has_old_mesh = false;
    bool has_optimizer = true;
    /// The optimizer has flat shards without names.
    bool is_fsdp1 = false;

    /// The files of an `actor` or a `critic`.
    Tree role(const Model& model) const;
    /// A `global_step_N` with an actor.
    Tree save(const Model& model) const;

    Contents contents(const Model& model) const;
};

}  // namespace ckptscope::test::sharded
