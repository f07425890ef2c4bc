#pragma once

#include "ui/session/session.h"
#include "ui/widgets/cell_model.h"
#include "ui/widgets/fact_list.h"

// Text about files and pieces, shared by the panes of the Shards view.
namespace ckptscope::ui {

/// "all", "0 – 499" for a band of rows, or else the box as a slice.
QString part_text(const Box& box, const Shape& shape);
/// "122.1 MiB", or "80.0 MiB of 122.1 MiB" where some is missing.
QString presence_text(const Extent& extent);
/// The piece's state, with its icon: present, verified, missing, truncated or damaged.
Cell state_cell(const Session& session, PieceId id, const Extent& extent);
/// The piece's tooltip, in several lines.
QString describe_piece(const Session& session, PieceId id, const Extent& extent);

/// False if shard sizes need not be similar, as when each variable has its own file.
bool is_meant_to_balance(const Document& document);
/// "2.05 × the mean" for the largest shard if it is much larger. Empty for any other shard.
QString excess_text(const Document& document, const Shard& shard);

/// What the selected variable has lost. If nothing is lost, how it is spread over the files.
FactList::Lines storage_facts(const Session& session);

}  // namespace ckptscope::ui
