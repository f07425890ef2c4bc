#include "core/workspace/run_files.h"

#include <algorithm>
#include <set>

#include "core/base/path.h"

namespace ckptscope {

std::map<std::string, Entry> run_files_of(const Workspace& workspace, const Run& run) {
    const auto& layouts = workspace.registry().layouts;
    const auto layout = std::ranges::find(layouts, run.framework, &RunLayout::framework);
    if (layout == layouts.end()) {
        return {};
    }
    std::set<std::string_view> skipped = {kLedgerName};
    for (const Save& save : run.saves) {
        skipped.insert(save.files.begin(), save.files.end());
    }
    // Each folder comes with the levels below it that may hold logs, such as `runs/Jan01_host/`.
    std::vector<std::pair<std::string, int>> folders = {{(*layout)->log_folder(run), 2}};
    for (std::string& folder : (*layout)->outer_log_folders(run)) {
        folders.emplace_back(std::move(folder), 0);
    }
    std::map<std::string, Entry> files;
    for (std::size_t index = 0; index < folders.size(); ++index) {
        const auto [folder, levels] = folders[index];
        try {
            const std::shared_ptr<const Listing> listing = workspace.storage().list(folder);
            for (const Entry& entry : *listing) {
                if (entry.is_file() && (*layout)->is_run_file(entry.name)) {
                    files.emplace(join_path(folder, entry.name), entry);
                } else if (levels > 0 && entry.is_folder() && !skipped.contains(entry.name)) {
                    folders.emplace_back(join_path(folder, entry.name), levels - 1);
                }
            }
        } catch (const Error&) {
            continue;  // Somebody else's folder, or one that has just gone.
        }
    }
    return files;
}

}  // namespace ckptscope
