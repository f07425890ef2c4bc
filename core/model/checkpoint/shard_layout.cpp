#include "core/model/checkpoint/shard_layout.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/model/checkpoint/element_runs.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/shard_names.h"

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

/// Sorts what a checkpoint stores into its files.
class ShardCollector {
public:
    explicit ShardCollector(const Checkpoint& checkpoint) : checkpoint_(&checkpoint) {
        for (const FilePtr& file : checkpoint.shards) {
            shard_of_.emplace(file.get(), shards_.size());
            add_shard(file, shard_name(checkpoint, *file));
        }
    }

    void place(PieceId id, const Variable& stored, const Source& source, Placement::Kind kind) {
        const Piece& piece = stored.pieces.at(id.piece);
        std::vector<Extent> extents = source.extents();
        const std::vector<ElementRun> runs = extents.size() > 1
                                                 ? element_runs(source, stored.dtype, piece.box.count())
                                                 : std::vector<ElementRun>();
        for (std::size_t index = 0; index < extents.size(); ++index) {
            Extent& extent = extents[index];
            Shard& shard = shard_with(extent.file);
            shard.bytes = std::max(shard.bytes, extent.length == 0 ? 0 : extent.end());
            if (piece.is_padding) {
                shard.padding.push_back(std::move(extent));
                continue;
            }
            shard.replica_bytes += kind == Placement::Kind::Replica ? extent.length : 0;
            shard.working_copy_bytes += kind == Placement::Kind::WorkingCopy ? extent.length : 0;
            Placement& placement =
                shard.placements.emplace_back(Placement{.id = id, .extent = std::move(extent), .kind = kind});
            if (!runs.empty()) {
                placement.coverage = Placement::Coverage::Run;
                placement.first_element = runs[index].first;
                placement.width = static_cast<std::uint8_t>(width_of(stored.dtype));
            } else if (extents.size() > 1) {
                placement.coverage = Placement::Coverage::Some;
            }
        }
    }

    std::vector<Shard> finish() && {
        for (Shard& shard : shards_) {
            std::ranges::stable_sort(shard.placements, {}, [](const Placement& placement) {
                return std::pair(placement.extent.offset, placement.extent.length);
            });
            shard.placements.shrink_to_fit();
        }
        for (const Extent& flat : checkpoint_->padded) {
            add_padding(shard_with(flat.file), flat);
        }
        for (Shard& shard : shards_) {
            std::ranges::sort(shard.padding, {}, &Extent::offset);
            shard.padding.shrink_to_fit();
            for (const Extent& padding : shard.padding) {
                shard.padding_bytes += padding.length;
            }
        }
        return std::move(shards_);
    }

private:
    void add_shard(const FilePtr& file, std::string name) {
        const auto rank = checkpoint_->ranks.find(file->path());
        shards_.push_back({.file = file,
                           .name = std::move(name),
                           .bytes = file->size(),
                           .rank = rank != checkpoint_->ranks.end() ? rank->second : RankPosition()});
    }

    Shard& shard_with(const FilePtr& file) {
        if (const auto known = shard_of_.find(file.get()); known != shard_of_.end()) {
            return shards_[known->second];
        }
        const auto [stand_in, is_new] = stand_ins_.try_emplace(file->path(), shards_.size());
        if (is_new) {
            add_shard(file, std::string(file->name()) + " (unreadable parts)");
        }
        return shards_[stand_in->second];
    }

    const Checkpoint* checkpoint_;
    std::vector<Shard> shards_;
    std::unordered_map<const File*, std::size_t> shard_of_;
    /// An unreadable part of a file, such as a zip member, has its own placeholder `File`.
    std::unordered_map<std::string_view, std::size_t> stand_ins_;
};

/// Sorts the shards, and returns the number of each one's kind. Kinds that hold variables come first.
std::vector<std::size_t> sort_by_kind_and_rank(std::vector<Shard>& shards, const Checkpoint& checkpoint) {
    std::unordered_set<std::string_view> main_paths;
    for (const FilePtr& file : main_part(checkpoint).shards) {
        main_paths.insert(file->path());
    }
    const auto kind_of_file = [&](const Shard& shard) {
        const bool is_another_part = !checkpoint.parts.empty() && !main_paths.contains(shard.file->path());
        return std::tuple(shard.rank.contents, shard.rank_number().has_value(), is_another_part);
    };
    std::map<std::tuple<std::string_view, bool, bool>, std::size_t> kinds;
    for (const bool holds_variables : {true, false}) {
        for (const Shard& shard : shards) {
            if (shard.placements.empty() != holds_variables) {
                kinds.try_emplace(kind_of_file(shard), kinds.size());
            }
        }
    }
    std::ranges::stable_sort(shards, {}, [&](const Shard& shard) {
        return std::tuple(kinds.at(kind_of_file(shard)), shard.rank.pipeline, shard.rank.tensor,
                          shard.rank.data);
    });
    std::vector<std::size_t> numbers;
    numbers.reserve(shards.size());
    for (const Shard& shard : shards) {
        numbers.push_back(kinds.at(kind_of_file(shard)));
    }
    return numbers;
}

/// Tied variables are one tensor under two names.
bool holds_several_tensors(const Shard& shard) {
    return !shard.placements.empty() && shard.placements.front().extent != shard.placements.back().extent;
}

void measure(ShardGroup& group, std::span<const Shard> shards, const Checkpoint& checkpoint) {
    const auto largest = std::ranges::max_element(shards, {}, &Shard::bytes);
    group.largest = group.first + static_cast<std::size_t>(largest - shards.begin());
    double bytes = 0;
    double files = 0;
    for (const Shard& shard : shards) {
        bytes += shard.is_present() ? static_cast<double>(shard.bytes) : 0;
        files += shard.is_present() ? 1 : 0;
    }
    group.mean_bytes = bytes / std::max(files, 1.0);
    // The files of single layers, and the parts of a save, have sizes of their own.
    const bool are_peers =
        shards[0].rank_number() || (shards[0].rank.contents.empty() && checkpoint.parts.empty());
    if (are_peers && files > 1 && bytes > 0 && std::ranges::any_of(shards, holds_several_tensors)) {
        group.imbalance = static_cast<double>(largest->bytes) / group.mean_bytes;
    }
}

void group_shards(ShardLayout& layout, const Checkpoint& checkpoint) {
    std::vector<Shard>& shards = layout.shards;
    const std::vector<std::size_t> kinds = sort_by_kind_and_rank(shards, checkpoint);
    for (std::size_t index = 0; index < shards.size(); ++index) {
        Shard& shard = shards[index];
        if (index == 0 || kinds[index] != kinds[index - 1] ||
            shard.rank.pipeline != shards[index - 1].rank.pipeline) {
            layout.groups.push_back({.first = index, .kind = kinds[index]});
        }
        ++layout.groups.back().count;
        shard.group = layout.groups.size() - 1;
        shard.is_named_by_rank = (shard.rank_number() || shard.rank.pipeline) &&
                                 (index == 0 || shards[index - 1].rank != shard.rank) &&
                                 (index + 1 == shards.size() || shards[index + 1].rank != shard.rank);
    }
    for (ShardGroup& group : layout.groups) {
        measure(group, layout.shards_in(group), checkpoint);
    }
}

}  // namespace

Box Placement::box(const Checkpoint& checkpoint) const {
    return kind == Kind::WorkingCopy ? Box::whole(checkpoint.variables.at(id.variable).shape)
                                     : checkpoint.piece(id).box;
}

Shard::State Shard::state() const {
    if (const Problem* fault = file->fault()) {
        return fault->error_number == ENOENT ? State::Missing : State::Unreadable;
    }
    return missing_bytes() > 0 ? State::Truncated : State::Whole;
}

ShardLayout ShardLayout::of(const Checkpoint& checkpoint) {
    ShardCollector collector(checkpoint);
    checkpoint.for_each_copy([&](PieceId id, const Source& copy) {
        collector.place(
            id, checkpoint.variables[id.variable], copy,
            &copy == checkpoint.piece(id).source.get() ? Placement::Kind::Values : Placement::Kind::Replica);
    });
    for (PieceId id; id.variable < checkpoint.variables.size(); ++id.variable) {
        for (const Variable& copy : checkpoint.variables[id.variable].working_copies) {
            collector.place(id, copy, *copy.pieces.at(0).source, Placement::Kind::WorkingCopy);
        }
    }
    ShardLayout layout{.shards = std::move(collector).finish()};
    shorten_names(layout.shards, checkpoint);
    group_shards(layout, checkpoint);
    return layout;
}

std::uint64_t ShardLayout::bytes() const {
    std::uint64_t total = 0;
    for (const Shard& shard : shards) {
        total += shard.bytes;
    }
    return total;
}

const Shard* ShardLayout::largest() const {
    return shards.empty() ? nullptr : &*std::ranges::max_element(shards, {}, &Shard::bytes);
}

std::optional<double> ShardLayout::imbalance() const {
    if (bytes() == 0) {
        return std::nullopt;
    }
    return static_cast<double>(largest()->bytes) /
           (static_cast<double>(bytes()) / static_cast<double>(shards.size()));
}

}  // namespace ckptscope
