#include "core/model/results/run_overview.h"

#include <algorithm>
#include <span>

namespace ckptscope {

FoundRun FoundRun::of(const Run& run) {
    FoundRun found{.path = run.folder,
                   .framework = run.framework,
                   .bytes = run.bytes(),
                   .unit = run.unit,
                   .resume = run.resume};
    for (const Save& save : run.saves) {
        found.saves += save.state != SaveState::Missing ? 1U : 0U;
        found.time = std::max(found.time, save.time);
        if (save.may_be_complete()) {
            found.last_step = std::max(found.last_step, save.step);
        }
    }
    if (const Save* newest = run.newest_complete(); newest != nullptr && !found.last_step) {
        found.last_step = run.unit == "step" ? newest->stored_step : newest->stored_epoch;
    }
    return found;
}

std::map<std::string, std::string> FolderSearch::linked_saves(const Run& run) const {
    std::map<std::string, std::string> reasons;
    for (auto link = links.lower_bound(run.folder);
         link != links.end() && link->first.starts_with(run.folder); ++link) {
        const auto& [target, path] = *link;
        for (const Save& save :
             parent_path(path) != run.folder ? std::span(run.saves) : std::span<const Save>()) {
            if (std::ranges::any_of(save.files, [&, &aim = target](const std::string& file) {
                    return is_within(aim, join_path(run.folder, file));
                })) {
                reasons.emplace(save.name, path.substr(join_path(folder, {}).size()) + " links to it");
            }
        }
    }
    return reasons;
}

RunSummary::Total RunSummary::pruned_by(std::uint64_t keep_last, bool keeps_best) const {
    Total total;
    for (const Prunable& save : prunable) {
        if (save.newer >= keep_last && (!keeps_best || (!save.may_be_best && why_best_is_unknown.empty()))) {
            ++total.saves;
            total.bytes += save.bytes;
        }
    }
    return total;
}

}  // namespace ckptscope
