#include "core/model/checkpoint/shard_layout.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/path.h"

namespace ckptscope {

ShardLayout ShardLayout::of(const Checkpoint& checkpoint) {
    ShardLayout layout;
    std::unordered_map<const File*, std::size_t> shard_of;
    const std::string home = join_path(parent_path(checkpoint.path), {});
    for (const FilePtr& file : checkpoint.shards) {
        const bool lies_beside = file->path().starts_with(home) && !is_within(file->path(), checkpoint.path);
        shard_of.emplace(file.get(), layout.shards.size());
        layout.shards.push_back(
            {.file = file,
             .name = lies_beside ? file->path().substr(home.size()) : std::string(file->name()),
             .bytes = file->size()});
    }
    // An unreadable part of a file, such as a zip member, has its own placeholder `File`.
    std::unordered_map<std::string_view, std::size_t> stand_ins;
    const auto shard_with = [&](const FilePtr& file) -> Shard& {
        if (const auto known = shard_of.find(file.get()); known != shard_of.end()) {
            return layout.shards[known->second];
        }
        const auto [place, is_new] = stand_ins.try_emplace(file->path(), layout.shards.size());
        if (is_new) {
            layout.shards.push_back(
                {.file = file, .name = std::string(file->name()) + " (unreadable parts)"});
        }
        return layout.shards[place->second];
    };
    checkpoint.for_each_copy([&](PieceId id, const Source& copy) {
        for (const Extent& extent : copy.extents()) {
            Shard& shard = shard_with(extent.file);
            shard.bytes = std::max(shard.bytes, extent.length == 0 ? 0 : extent.end());
            shard.placements.push_back(
                {.id = id, .extent = extent, .is_replica = &copy != checkpoint.piece(id).source.get()});
        }
    });
    for (Shard& shard : layout.shards) {
        std::ranges::stable_sort(shard.placements, {}, [](const Placement& placement) {
            return std::pair(placement.extent.offset, placement.extent.length);
        });
    }
    return layout;
}

std::uint64_t ShardLayout::bytes() const {
    std::uint64_t total = 0;
    for (const Shard& shard : shards) {
        total += shard.bytes;
    }
    return total;
}

double ShardLayout::mean_bytes() const {
    return shards.empty() ? 0 : static_cast<double>(bytes()) / static_cast<double>(shards.size());
}

const Shard* ShardLayout::largest() const {
    return shards.empty() ? nullptr : &*std::ranges::max_element(shards, {}, &Shard::bytes);
}

std::optional<double> ShardLayout::imbalance() const {
    if (bytes() == 0) {
        return std::nullopt;
    }
    return static_cast<double>(largest()->bytes) / mean_bytes();
}

}  // namespace ckptscope
