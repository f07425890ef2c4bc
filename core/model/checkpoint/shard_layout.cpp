#include "core/model/checkpoint/shard_layout.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/path.h"

namespace ckptscope {
namespace {

/// Adds the parts of `flat` that none of the shard's placements covers. Those must be sorted.
void add_padding(Shard& shard, const Extent& flat) {
    std::uint64_t reached = flat.offset;
    const auto pad_up_to = [&](std::uint64_t offset) {
        if (offset > reached) {
            shard.padding.push_back({.file = flat.file, .offset = reached, .length = offset - reached});
        }
    };
    for (auto each =
             std::ranges::lower_bound(shard.placements, flat.offset, {},
                                      [](const Placement& placement) { return placement.extent.offset; });
         each != shard.placements.end() && each->extent.offset < flat.end(); ++each) {
        pad_up_to(each->extent.offset);
        reached = std::max(reached, each->extent.end());
    }
    pad_up_to(flat.end());
}

std::string name_of_shard(const Checkpoint& checkpoint, const File& file) {
    const std::string home = join_path(
        is_within(parent_path(file.path()), checkpoint.path) ? checkpoint.path : parent_path(checkpoint.path),
        {});
    return file.path().starts_with(home) ? file.path().substr(home.size()) : std::string(file.name());
}

}  // namespace

ShardLayout ShardLayout::of(const Checkpoint& checkpoint) {
    ShardLayout layout;
    std::unordered_map<const File*, std::size_t> shard_of;
    for (const FilePtr& file : checkpoint.shards) {
        shard_of.emplace(file.get(), layout.shards.size());
        layout.shards.push_back(
            {.file = file, .name = name_of_shard(checkpoint, *file), .bytes = file->size()});
        if (const auto rank = checkpoint.ranks.find(file->path()); rank != checkpoint.ranks.end()) {
            layout.shards.back().rank = rank->second;
        }
    }
    // An unreadable part of a file, such as a zip member, has its own placeholder `File`.
    std::unordered_map<std::string_view, std::size_t> stand_ins;
    const auto shard_with = [&](const FilePtr& file) -> Shard& {
        if (const auto known = shard_of.find(file.get()); known != shard_of.end()) {
            return layout.shards[known->second];
        }
        const auto [stand_in, is_new] = stand_ins.try_emplace(file->path(), layout.shards.size());
        if (is_new) {
            layout.shards.push_back(
                {.file = file, .name = std::string(file->name()) + " (unreadable parts)"});
        }
        return layout.shards[stand_in->second];
    };
    const auto place = [&](PieceId id, const Source& source, Placement::Kind kind) {
        for (const Extent& extent : source.extents()) {
            Shard& shard = shard_with(extent.file);
            shard.bytes = std::max(shard.bytes, extent.length == 0 ? 0 : extent.end());
            checkpoint.piece(id).is_padding
                ? shard.padding.push_back(extent)
                : shard.placements.push_back({.id = id, .extent = extent, .kind = kind});
        }
    };
    checkpoint.for_each_copy([&](PieceId id, const Source& copy) {
        place(
            id, copy,
            &copy == checkpoint.piece(id).source.get() ? Placement::Kind::Values : Placement::Kind::Replica);
    });
    for (PieceId id; id.variable < checkpoint.variables.size(); ++id.variable) {
        for (const Variable& copy : checkpoint.variables[id.variable].working_copies) {
            place(id, *copy.pieces.at(0).source, Placement::Kind::WorkingCopy);
        }
    }
    for (Shard& shard : layout.shards) {
        std::ranges::stable_sort(shard.placements, {}, [](const Placement& placement) {
            return std::pair(placement.extent.offset, placement.extent.length);
        });
    }
    for (const Extent& flat : checkpoint.padded) {
        add_padding(shard_with(flat.file), flat);
    }
    for (Shard& shard : layout.shards) {
        std::ranges::sort(shard.padding, {}, &Extent::offset);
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
