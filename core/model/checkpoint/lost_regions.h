#pragma once

#include <set>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// The part of one piece that cannot be read.
struct Loss {
    PieceId id;
    /// Whole rows that hold all that is lost. Where bytes cannot be told apart by row, the whole piece.
    Box box;
    /// False where some of the box may be whole.
    bool is_exact = true;
};

/// What a variable's pieces have lost to missing bytes, or to wrong ones if they are among `corrupt`.
std::vector<Loss> losses_of(const Checkpoint& checkpoint, std::size_t variable,
                            const std::set<PieceId>& corrupt);

}  // namespace ckptscope
