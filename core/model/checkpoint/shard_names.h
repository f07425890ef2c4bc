#pragma once

#include <span>
#include <string>

#include "core/model/checkpoint/shard_layout.h"

// Names for a checkpoint's files, and for the ranks that wrote them.
namespace ckptscope {

/// The file's path from the checkpoint's folder.
std::string shard_name(const Checkpoint& checkpoint, const File& file);
/// Sets each shard's `short_name`.
void shorten_names(std::span<Shard> shards, const Checkpoint& checkpoint);

/// Names some of a layout's shards, given by their ascending numbers. A long list is cut short.
/// Example: "data ranks 3, 17–19 (optimizer states) and scheduler.pt"
std::string shards_text(const ShardLayout& layout, std::span<const std::size_t> chosen);

enum class StageCount : std::uint8_t { Include, Omit };

/// The ranks that wrote the files, or an empty string. Example: "64 data ranks × 4 pipeline stages"
std::string rank_counts_text(std::span<const Shard> shards, StageCount stages = StageCount::Include);

}  // namespace ckptscope
