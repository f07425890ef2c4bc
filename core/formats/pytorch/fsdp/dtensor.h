#pragma once

#include "core/formats/pytorch/ranks/rank_file.h"

namespace ckptscope::pytorch::fsdp {

/// How a DTensor is laid over a mesh of ranks.
struct Sharding {
    Shape mesh;
    /// For each axis of the mesh, the tensor's axis that it cuts. Nothing where its ranks are replicas.
    std::vector<std::optional<std::size_t>> cuts;

    /// The part that the rank at this place in the mesh holds. Late ranks get less, or nothing.
    Box box_of(const Shape& whole, const Index& coordinates) const;
};

/// What one rank holds of a tensor.
struct LocalTensor {
    Variable local;
    Shape whole;
    Box box;
    /// The row-major position of its rank.
    std::uint64_t place_in_mesh = 0;
    /// Null for a plain tensor.
    std::shared_ptr<const Sharding> sharding;

    /// Nothing if it is no tensor. Throws for a subclass or a placement that cannot be joined.
    static std::optional<LocalTensor> at(RankFile& file, Id id);
};

}  // namespace ckptscope::pytorch::fsdp
