#include "core/formats/mindspore/strategy.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/formats/mindspore/entries.h"
#include "core/model/run/run.h"

namespace ckptscope::mindspore {
namespace {

/// A save that ckptscope has set aside uses its run's strategy.
std::vector<std::string> places_for(const std::string& folder) {
    const std::string run = folder.substr(0, folder.find("/" + std::string(kLedgerName) + "/"));
    return {run, join_path(run, "strategy"), join_path(parent_path(run), "strategy")};
}

std::vector<Strategy> read_all(const Storage& storage, const std::string& folder, Findings& findings,
                               JobContext& job) {
    std::vector<Strategy> found;
    for (const std::string& place : places_for(folder)) {
        const std::shared_ptr<const Listing> listing =
            storage.is_folder(place) ? storage.list(place) : std::make_shared<const Listing>();
        for (const Entry& entry : *listing) {
            try {
                const FilePtr file = entry.is_file() ? storage.file(join_path(place, entry.name)) : nullptr;
                if (file && kind_of_file(file) == FileKind::Strategy) {
                    found.push_back(read_strategy(file, job));
                }
            } catch (const Error& error) {
                Problem problem = error.problem();
                problem.cause = "this strategy file is not used: " + problem.cause;
                findings.push_back(Finding::warning(std::move(problem)));
            }
        }
    }
    std::erase_if(found, [](const Strategy& strategy) { return strategy.stage_size == 0; });
    return found;
}

bool agree(const Strategy& known, const Strategy& other) {
    return known.stage_size == other.stage_size &&
           std::ranges::all_of(other.stages, [&known](const auto& stage) {
               return std::ranges::all_of(stage.second, [&](const auto& entry) {
                   const Layout* layout = known.layout_of(stage.first * known.stage_size, entry.first);
                   return layout == nullptr || *layout == entry.second;
               });
           });
}

}  // namespace

std::uint64_t Layout::rank_count() const {
    return element_count(Shape(devices.begin(), devices.end()));
}

Layout::SlicePosition Layout::place_of(std::uint64_t rank) const {
    const Shape grid(devices.begin(), devices.end());
    const Index at = unflatten(rank % rank_count(), grid);
    std::vector<bool> is_cutting(grid.size());
    SlicePosition place{.index = Index(cuts.size()), .count = Shape(cuts.size(), 1)};
    for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
        for (const std::int64_t from_right : cuts[axis]) {
            if (from_right >= 0) {
                const std::size_t device_axis = grid.size() - 1 - static_cast<std::size_t>(from_right);
                place.index[axis] = (place.index[axis] * grid[device_axis]) + at[device_axis];
                place.count[axis] *= grid[device_axis];
                is_cutting[device_axis] = true;
            }
        }
    }
    if (optimizer_parts != 0 && !cuts.empty()) {
        // The ranks that hold this block differ only along the grid axes that do not partition the tensor.
        std::uint64_t holder = 0;
        std::uint64_t holders = 1;
        for (std::size_t device_axis = 0; device_axis < grid.size(); ++device_axis) {
            if (!is_cutting[device_axis]) {
                holder = (holder * grid[device_axis]) + at[device_axis];
                holders *= grid[device_axis];
            }
        }
        const std::uint64_t parts =
            optimizer_parts < 0 ? holders : static_cast<std::uint64_t>(optimizer_parts);
        place.index[0] = (place.index[0] * parts) + (holder % parts);
        place.count[0] *= parts;
    }
    return place;
}

Strategy Strategy::find(const Storage& storage, const std::string& folder, std::uint64_t seen_ranks,
                        JobContext& job) {
    Findings findings;
    std::vector<Strategy> found = read_all(storage, folder, findings, job);
    // A folder may also hold the strategy that its save is to be converted to.
    const auto misfit = [seen_ranks](const Strategy& strategy) {
        return std::pair(strategy.rank_count() != seen_ranks, seen_ranks % strategy.stage_size != 0);
    };
    std::ranges::stable_sort(found, {}, misfit);
    const auto least_misfit = found.empty() ? std::pair(false, false) : misfit(found[0]);
    Strategy joined = found.empty() ? Strategy() : std::move(found[0]);
    for (std::size_t index = 1; index < found.size(); ++index) {
        if (!agree(joined, found[index])) {
            add_warning(
                findings, found[index].files[0],
                fmt::format("this strategy disagrees with {}, and is not used", base_name(joined.files[0])),
                "Nothing links a strategy file to a save. Move away the one that "
                "is not from this job.");
            if (misfit(found[index]) == least_misfit) {  // The number of ranks fits both equally well.
                findings.back().severity = Finding::Severity::Error;
            }
            continue;
        }
        for (auto& [stage, layouts] : found[index].stages) {
            joined.stages[stage].merge(layouts);
        }
        joined.files.push_back(found[index].files[0]);
    }
    joined.findings = std::move(findings);
    return joined;
}

const Layout* Strategy::layout_of(std::uint64_t rank, const std::string& tag) const {
    const auto stage = stages.find(stage_of(rank));
    if (stage == stages.end()) {
        return nullptr;
    }
    const auto layout = stage->second.find(tag);
    return layout == stage->second.end() ? nullptr : &layout->second;
}

}  // namespace ckptscope::mindspore
