#pragma once

#include <set>
#include <vector>

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/element_runs.h"

namespace ckptscope {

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
std::vector<Loss> losses_of(const Checkpoint& checkpoint, std::size_t variable,
                            const std::set<PieceId>& corrupt);

/// The files in which a source has a checksum that has not passed. Ask only about a source that has been
/// verified. Empty if its checksums do not remember their outcome.
std::set<const File*> files_that_failed(const Source& source);

}  // namespace ckptscope
