#pragma once

#include <map>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/tensor/box.h"

// How a parallel job deals its tensors to its ranks. Only the strategy file says so.
namespace ckptscope::mindspore {

struct Layout {
    /// The ranks of a stage, as a grid.
    std::vector<std::int64_t> devices;
    /// For each axis of the tensor, the grid's axes that cut it, counted from the right. -1 is none.
    std::vector<std::vector<std::int64_t>> cuts;
    /// Into how many parts the optimizer cuts a block's first axis again: 0 for no cut, -1 for one a rank.
    std::int64_t optimizer_parts = 0;
    /// Only JSON gives it.
    std::optional<Shape> whole;
    /// Why its pieces cannot be placed, if they cannot: a clause.
    std::string obstacle;

    /// Which piece of how many, along each axis.
    struct SlicePosition {
        Index index;
        Shape count;
    };

    std::uint64_t rank_count() const;
    /// `rank` counts through all stages. The layout must have no obstacle.
    SlicePosition place_of(std::uint64_t rank) const;

    bool operator==(const Layout&) const = default;
};

struct Strategy {
    /// By stage and tag.
    std::map<std::uint64_t, std::map<std::string, Layout>> stages;
    std::vector<std::string> files;
    /// The ranks of one stage; 0 where there is no strategy.
    std::uint64_t stage_size = 0;
    Findings findings;

    /// The union of the strategy files for a folder of ranks, of which `seen_ranks` tells the likely job.
    static Strategy find(const Storage& storage, const std::string& folder, std::uint64_t seen_ranks,
                         JobContext& job);

    std::uint64_t rank_count() const {
        return stages.empty() ? 0 : (stages.rbegin()->first + 1) * stage_size;
    }
    std::uint64_t stage_of(std::uint64_t rank) const { return stage_size == 0 ? 0 : rank / stage_size; }
    /// Null for a tensor that every rank holds whole.
    const Layout* layout_of(std::uint64_t rank, const std::string& tag) const;
};

/// One file's. Throws if it is damaged.
Strategy read_strategy(const FilePtr& file, JobContext& job);

}  // namespace ckptscope::mindspore
