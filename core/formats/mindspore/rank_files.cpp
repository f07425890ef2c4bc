#include "core/formats/mindspore/rank_files.h"

#include <algorithm>

#include "core/base/path.h"
#include "core/formats/mindspore/entries.h"
#include "core/formats/mindspore/file_names.h"

namespace ckptscope::mindspore {
namespace {

bool is_checkpoint(const Storage& storage, const std::string& path) {
    try {
        const FileKind kind = kind_of_file(storage.file(path));
        return kind == FileKind::Checkpoint || kind == FileKind::Encrypted;
    } catch (const Error&) {
        return SaveName::parse(base_name(path)).has_value();  // Opening it reports what is wrong.
    }
}

std::string finished(const std::string& name) {
    return name.substr(0, name.rfind('.')) + std::string(kEnding);
}

}  // namespace

std::vector<Entry> checkpoint_files_in(const Storage& storage, const std::string& folder) {
    std::vector<Entry> files;
    std::vector<Entry> doubtful;
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    for (const Entry& entry : *listing) {
        const bool is_trainers = SaveName::parse(entry.name).has_value();
        if (entry.is_file() && (is_trainers || entry.name.ends_with(kEnding)) &&
            !entry.name.starts_with("._")) {
            if (is_checkpoint(storage, join_path(folder, entry.name))) {
                files.push_back(entry);
            } else if (is_trainers) {
                doubtful.push_back(entry);
            }
        }
    }
    // Among a trainer's saves, a file that is named like them but has another header is a damaged save.
    if (std::ranges::any_of(files,
                            [](const Entry& entry) { return SaveName::parse(entry.name).has_value(); })) {
        files.insert(files.end(), doubtful.begin(), doubtful.end());
    }
    return files;
}

RankFiles RankFiles::in(const Storage& storage, const std::string& folder) {
    std::map<std::uint64_t, std::vector<Entry>> by_rank;
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    for (const Entry& entry : *listing) {
        if (const std::optional<std::uint64_t> rank = rank_of_folder(entry.name); rank && entry.is_folder()) {
            if (std::vector<Entry> files = checkpoint_files_in(storage, join_path(folder, entry.name));
                !files.empty()) {
                by_rank[*rank] = std::move(files);
            }
        }
    }
    // If each rank has one file, they form one save, unless their names show different steps.
    const auto place_of = [](const Entry& file) {
        const SaveName name = SaveName::parse(file.name).value_or(SaveName());
        return std::pair(name.epoch, name.step);
    };
    const bool is_one_save = std::ranges::all_of(by_rank, [&](const auto& rank) {
        return rank.second.size() == 1 && place_of(rank.second[0]) == place_of(by_rank.begin()->second[0]);
    });
    RankFiles found;
    for (const auto& [rank, files] : by_rank) {
        found.ranks.push_back(rank);
        for (const Entry& file : files) {
            const std::string name = without_rank(is_one_save ? by_rank.begin()->second[0].name : file.name);
            // A leftover of an earlier attempt, beside a finished file, is listed as a separate save.
            const bool is_leftover = std::ranges::count(files, finished(file.name), &Entry::name) > 0;
            OfSave& save = found.saves[is_leftover ? name : finished(name)];
            (save.contains(rank) ? found.saves[file.name] : save).emplace(rank, file);
        }
    }
    return found;
}

}  // namespace ckptscope::mindspore
