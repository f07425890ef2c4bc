#include "core/formats/save_files.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/natural_order.h"
#include "core/base/path.h"

namespace ckptscope {

std::vector<std::string> files_below(const Storage& storage, const std::string& folder) {
    std::vector<std::string> names;
    std::vector<std::string> folders = {""};
    for (std::size_t next = 0; next < folders.size(); ++next) {
        const std::string inner = folders[next];
        if (names.size() + folders.size() > limits::kFolderFiles ||
            std::cmp_greater(std::ranges::count(inner, '/'), limits::kFolderDepth)) {
            throw Error(
                Error::Kind::Unsupported,
                {.file = folder, .cause = "this has more files or folders below it than a model has"});
        }
        const std::shared_ptr<const Listing> listing =
            storage.list(inner.empty() ? folder : join_path(folder, inner.substr(0, inner.size() - 1)));
        for (const Entry& entry : *listing) {
            // A link to a folder is a name, so that what it leads to is never taken for the model's.
            if (entry.is_folder() && !is_ledger(entry) &&
                storage.canonical(join_path(folder, inner + entry.name)) ==
                    join_path(storage.canonical(folder), inner + entry.name)) {
                folders.push_back(inner + entry.name + "/");
            } else if (!is_ledger(entry)) {
                names.push_back(inner + entry.name);
            }
        }
    }
    return names;
}

Save save_of_entry(const Storage& storage, const std::string& folder, const Entry& entry) {
    Save save{.name = entry.name,
              .label = entry.name,
              .path = join_path(folder, entry.name),
              .files = {entry.name}};
    try {
        for (const std::string& name : entry.is_folder() ? files_below(storage, save.path) : save.files) {
            const Entry file =
                storage.status(join_path(entry.is_folder() ? save.path : folder, name)).value_or(Entry());
            save.bytes += file.size;
            save.time = std::max(save.time.value_or(Time()), file.modified);
        }
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        save.state = SaveState::Incomplete;
        save.remark = "it cannot be read: " + error.problem().cause;
    }
    save.time = save.time.value_or(entry.modified);
    return save;
}

void set_step(Save& save, std::uint64_t step) {
    save.step = step;
    save.position = step;
    save.label = std::to_string(step);
}

void sort_by_step(std::vector<Save>& saves) {
    std::ranges::sort(saves, [](const Save& a, const Save& b) {
        return a.step != b.step ? a.step < b.step : natural_less(a.name, b.name);
    });
}

}  // namespace ckptscope
