#pragma once

#include <set>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/element_runs.h"

namespace ckptscope {

/// The pieces whose bytes are there, but wrong. Each has the paths of the files in which its checksums
/// failed, if it lies under several.
using CorruptPieces = std::map<PieceId, std::set<std::string>>;

/// Adjacent rows of one piece that cannot be read.
struct Loss {
    PieceId id;
    /// The rows that cover all lost values, or the whole piece if bytes cannot be mapped to rows.
    Box box;
    /// False if some rows of the box may be intact.
    bool is_exact = true;
    /// What is lost of each of the piece's `element_runs`. If this is empty, all of the box counts as lost.
    std::vector<ElementRun> runs;

    std::uint64_t element_count() const;
};

/// The regions of a variable that are lost to missing bytes, or to wrong bytes in the `corrupt` pieces.
/// They are in the order of the pieces, and then of the rows. Padding is never lost.
std::vector<Loss> losses_of(const Checkpoint& checkpoint, std::size_t variable, const CorruptPieces& corrupt);

}  // namespace ckptscope
