#include "core/model/run/same_sizes.h"

#include <fmt/format.h>

#include <numeric>

#include "core/base/limits.h"
#include "core/base/path.h"

namespace ckptscope {
namespace {

/// JSON files hold logs and counters, and differ in size from save to save.
std::string names_and_sizes(const Storage& storage, const std::string& path, std::size_t depth) {
    const Entry entry = storage.status(path).value_or(Entry());
    if (!entry.is_folder() || depth == limits::kFolderDepth) {
        return path.ends_with(".json") ? "" : std::to_string(entry.size);
    }
    std::string text;
    for (const std::shared_ptr<const Listing> listing = storage.list(path); const Entry& inner : *listing) {
        // DeepSpeed names a folder after the step.
        const std::string_view name = inner.is_folder() ? std::string_view() : inner.name;
        text += fmt::format("{}({})", name, names_and_sizes(storage, join_path(path, inner.name), depth + 1));
    }
    return text;
}

}  // namespace

std::vector<std::size_t> newest_of_same_sizes(const Storage& storage, const Run& run) {
    constexpr std::size_t kShortRun = 16;
    constexpr std::size_t kAlwaysOpened = 2;
    std::vector<std::size_t> newest(run.saves.size());
    std::iota(newest.begin(), newest.end(), std::size_t{0});
    if (!is_remote(run.folder) || run.saves.size() <= kShortRun) {
        return newest;
    }
    std::map<std::string, std::size_t> by_sizes;
    for (std::size_t index = run.saves.size() - kAlwaysOpened; index-- > 0;) {
        const Save& save = run.saves[index];
        if (save.state != SaveState::Complete || save.name == run.resume) {
            continue;
        }
        try {
            std::string sizes = save.pattern;
            for (const std::string& file : save.files) {
                sizes += " " + names_and_sizes(storage, join_path(run.folder, file), 0);
            }
            newest[index] = by_sizes.try_emplace(sizes, index).first->second;
        } catch (const Error&) {
            // Ignored: opening it reports the cause.
        }
    }
    return newest;
}

}  // namespace ckptscope
