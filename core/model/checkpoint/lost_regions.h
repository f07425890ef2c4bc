#pragma once

#include <set>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

/// The part of one piece that cannot be read.
struct Loss {
    PieceId id;
    /// The rows that cover all lost values, or the whole piece if bytes cannot be mapped to rows.
    Box box;
    /// False if some of the box may be intact.
    bool is_exact = true;
};

/// The regions of a variable that are lost to missing bytes, or to wrong bytes in the `corrupt` pieces.
std::vector<Loss> losses_of(const Checkpoint& checkpoint, std::size_t variable,
                            const std::set<PieceId>& corrupt);

}  // namespace ckptscope
