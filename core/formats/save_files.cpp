#include "core/formats/save_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {

std::vector<std::string> files_below(const Storage& storage, const std::string& folder) {
    std::vector<std::string> names;
    std::vector<std::string> folders = {""};
    for (std::size_t next = 0; next < folders.size(); ++next) {
        const std::string inner = folders[next];
        if (names.size() + folders.size() > limits::kFolderFiles ||
            std::cmp_greater(std::ranges::count(inner, '/'), limits::kFolderDepth)) {
            throw unsupported(
                folder,
                fmt::format(
                    "it has more than {} files, or folders more than {} deep, which is ckptscope's limit",
                    grouped(limits::kFolderFiles), limits::kFolderDepth));
        }
        const std::shared_ptr<const Listing> listing =
            storage.list(inner.empty() ? folder : join_path(folder, inner.substr(0, inner.size() - 1)));
        for (const Entry& entry : *listing) {
            // Links to folders are not followed, so their targets never count as the model's files.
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

Save save_of_entry(const Storage& storage, const std::string& folder, const Entry& entry,
                   const RunPolicy* policy) {
    Save save{.name = entry.name,
              .label = entry.name,
              .path = join_path(folder, entry.name),
              .files = {entry.name}};
    save.is_link = entry.is_link;
    // A note that the user adds later must not make the save look new.
    std::optional<Time> of_own_files;
    try {
        for (const std::string& name : entry.is_folder() ? files_below(storage, save.path) : save.files) {
            const Entry file =
                storage.status(join_path(entry.is_folder() ? save.path : folder, name)).value_or(Entry());
            save.bytes += file.size;
            save.time = std::max(save.time.value_or(Time()), file.modified);
            if (policy != nullptr && policy->is_own_file(name)) {
                of_own_files = std::max(of_own_files.value_or(Time()), file.modified);
            }
        }
    } catch (const Error& error) {
        save.mark_failed(error);
    }
    save.time = of_own_files.value_or(save.time.value_or(entry.modified));
    return save;
}

std::vector<Entry> entries_where(const Storage& storage, const std::string& folder,
                                 const std::function<bool(const Entry&, const std::string&)>& is_save) {
    std::vector<Entry> entries;
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        try {
            // macOS leaves a `._NAME` beside each file that it copies to a non-Apple file system.
            if (!entry.name.starts_with("._") && !is_ledger(entry) &&
                is_save(entry, join_path(folder, entry.name))) {
                entries.push_back(entry);
            }
        } catch (const Error&) {
            // Ignored: an entry that cannot be examined is not known to be a save.
        }
    }
    return entries;
}

std::vector<Save> saves_of_entries(const Storage& storage, const std::string& folder,
                                   const std::vector<Entry>& entries, const RunPolicy* policy) {
    std::vector<Save> saves;
    std::ranges::transform(entries, std::back_inserter(saves),
                           [&](const Entry& entry) { return save_of_entry(storage, folder, entry, policy); });
    return saves;
}

std::vector<Entry> with_similar_names(const Storage& storage, const std::string& folder,
                                      std::vector<Entry> entries) {
    std::set<std::string> known;
    std::map<std::pair<std::string, Entry::Kind>, std::vector<std::uint64_t>> highest;
    for (const Entry& entry : entries) {
        known.insert(entry.name);
        if (const NumberedName name(entry.name); name.is_ordered()) {
            std::vector<std::uint64_t>& order = highest[{name.pattern(), entry.kind}];
            order = std::max(order, name.order());
        }
    }
    const auto has_a_similar_name = [&](const Entry& entry, const std::string& path) {
        const NumberedName name(known.contains(entry.name) ? "" : entry.name);
        const auto last = highest.find({name.pattern(), entry.kind});
        return last != highest.end() && (entry.is_file() || name.order() > last->second ||
                                         save_of_entry(storage, parent_path(path), entry).unread);
    };
    if (!highest.empty()) {
        std::ranges::move(entries_where(storage, folder, has_a_similar_name), std::back_inserter(entries));
    }
    return entries;
}

}  // namespace ckptscope
