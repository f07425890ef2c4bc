#pragma once

#include <map>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/tensor/box.h"

// How a parallel job partitions its tensors among its ranks. Only the strategy file records this.
namespace ckptscope::mindspore {

struct Layout {
    /// The ranks of a stage, as a grid.
    std::vector<std::int64_t> devices;
    /// For each tensor axis, the grid axes that partition it, counted from the right. -1 means none.
    std::vector<std::vector<std::int64_t>> cuts;
    /// Into how many parts the optimizer further splits a block's first axis: 0 for none, -1 for one a rank.
    std::int64_t optimizer_parts = 0;
    /// The full shape. Only a JSON strategy has it.
    std::optional<Shape> whole;
    /// Why its pieces cannot be placed, as a phrase for a message. Empty if they can.
    std::string obstacle;

    /// Which piece of how many, along each axis.
    struct SlicePosition {
        Index index;
        Shape count;
    };

    std::uint64_t rank_count() const;
    /// `rank` is the global rank, across all stages. `obstacle` must be empty.
    SlicePosition place_of(std::uint64_t rank) const;

    bool operator==(const Layout&) const = default;
};

struct Strategy {
    /// Keyed by stage and tag.
    std::map<std::uint64_t, std::map<std::string, Layout>> stages;
    std::vector<std::string> files;
    /// The ranks of one stage; 0 where there is no strategy.
    std::uint64_t stage_size = 0;
    Findings findings;

    /// Merges the strategy files for a folder of ranks. `seen_ranks` helps to pick the likely job.
    static Strategy find(const Storage& storage, const std::string& folder, std::uint64_t seen_ranks,
                         JobContext& job);

    std::uint64_t rank_count() const {
        return stages.empty() ? 0 : (stages.rbegin()->first + 1) * stage_size;
    }
    std::uint64_t stage_of(std::uint64_t rank) const { return stage_size == 0 ? 0 : rank / stage_size; }
    /// Null for a tensor that every rank holds whole.
    const Layout* layout_of(std::uint64_t rank, const std::string& tag) const;
};

/// Reads one strategy file. Throws if it is damaged.
Strategy read_strategy(const FilePtr& file, JobContext& job);

}  // namespace ckptscope::mindspore
