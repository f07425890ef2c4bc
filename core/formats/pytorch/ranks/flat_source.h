#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope::pytorch {

/// The flat tensors of one kind, such as a group's masters: one for each rank. Each is a variable of one
/// piece.
class FlatTensors {
public:
    struct Tensor {
        SourcePtr source;
        Extent bytes;
        /// `bytes` are just its elements.
        bool is_bare = false;
    };

    /// They must all have the same numeric dtype.
    explicit FlatTensors(const std::vector<Variable>& ranks);

    std::size_t width() const { return width_; }
    const Tensor& of_rank(std::uint64_t rank) const { return tensors_.at(rank); }

private:
    std::size_t width_;
    std::vector<Tensor> tensors_;
};

/// Where a variable lies in flat tensors. Its element i is on rank (start + i) / share, at the index
/// offset + (start + i) % share.
struct FlatPlace {
    std::uint64_t count = 0;
    std::uint64_t share = 1;
    std::uint64_t start = 0;
    std::uint64_t offset = 0;
};

/// Takes no memory for each rank. The tensors must reach as far as `place` does.
SourcePtr flat_source(std::shared_ptr<const FlatTensors> tensors, FlatPlace place);

/// `count` of a piece's elements, from number `first` on.
SourcePtr range_of(DType dtype, const Piece& piece, std::uint64_t first, std::uint64_t count);

}  // namespace ckptscope::pytorch
