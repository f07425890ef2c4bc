#pragma once

#include "ui/session/session.h"
#include "ui/widgets/cell_model.h"

// What the parts of the Shards view say about files and pieces.
namespace ckptscope::ui {

/// "all", "0 – 499" for a band of rows, or else the box as a slice.
QString part_text(const Box& box, const Shape& shape);
/// "122.1 MiB", or "80.0 MiB of 122.1 MiB" where some is missing.
QString presence_text(const Extent& extent);
/// Whole, missing, cut short or wrong, with its mark.
Cell state_cell(const Session& session, PieceId id, const Extent& extent);
/// Several lines, for a tooltip.
QString describe_piece(const Session& session, PieceId id, const Extent& extent);

/// False where each variable simply has a file of its own, so that their sizes have no reason to agree.
bool is_meant_to_balance(const Document& document);
/// "2.05 × the mean" for the largest shard if it stands out, and nothing for any other.
QString excess_text(const Document& document, const Shard& shard);

}  // namespace ckptscope::ui
