#pragma once

#include "ui/shards/shard_states.h"
#include "ui/widgets/cell_model.h"
#include "ui/widgets/fact_list.h"

// Text about files and pieces, shared by the panes of the Shards view.
namespace ckptscope::ui {

/// "all", "0 – 499" for a band of rows, or else the box as a slice.
QString part_text(const Box& box, const Shape& shape);
/// The same for what a placement holds. A run that begins or ends in mid-row is "elements 190 – 332".
QString part_text(const Document& document, const Placement& placement);
/// "122.1 MiB", or "80.0 MiB of 122.1 MiB" where some is missing.
QString presence_text(const Extent& extent);
/// "replica", "working copy", or empty for the values.
QString kind_text(Placement::Kind kind);
/// The placement's state, with its icon: present, verified, missing, truncated or damaged.
Cell state_cell(const ShardStates& states, std::size_t shard, const Placement& placement);
/// "Missing", "Damaged" and so on. Empty for no trouble.
QString trouble_text(ShardStates::Trouble trouble);

/// The rank's role where that identifies the file, as in "stage 1 · data 3". Otherwise its short name.
QString shard_label(const Shard& shard);
/// What the label leaves out: what the file holds, and its role if the label is its name. May be empty.
QString shard_label_note(const Shard& shard);

/// Tooltips, in several lines.
QString describe_shard(const ShardStates& states, std::size_t shard);
QString describe_placement(const ShardStates& states, std::size_t shard, const Placement& placement);
QString describe_padding(const Shard& shard, const Extent& padding);

/// "2.05 × the mean" for the largest shard of a group if it is much larger. Empty for any other shard.
QString excess_text(const Document& document, const Shard& shard);

/// What the selected variable has lost. If nothing is lost, how it is spread over the files.
FactList::Lines storage_facts(const Session& session);

}  // namespace ckptscope::ui
