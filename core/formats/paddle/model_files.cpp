#include "core/formats/paddle/model_files.h"

#include "core/base/path.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::paddle {

std::vector<std::string_view> FileFamily::companions_of(const Storage& storage,
                                                        const std::string& path) const {
    std::vector<std::string_view> found;
    for (const std::string_view companion : path.ends_with(suffix) ? companions : companions.first(0)) {
        const bool is_an_exports = companion == kProgramSuffix && suffix != kExportFiles.suffix &&
                                   storage.is_file(stem_of(path).append(kExportFiles.suffix));
        if (!is_an_exports && storage.is_file(stem_of(path).append(companion))) {
            found.push_back(companion);
        }
    }
    return found;
}

std::optional<std::string> FileFamily::sole_in(const Storage& storage, const std::string& folder) const {
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    const auto is_one = [this](const Entry& entry) { return entry.is_file() && is_main(entry.name); };
    if (std::ranges::count_if(*listing, is_one) != 1) {
        return std::nullopt;
    }
    return join_path(folder, std::ranges::find_if(*listing, is_one)->name);
}

std::string FileFamily::checkpoint_of(const Storage& storage, const std::string& path) const {
    std::string folder = parent_path(path);
    // The trash has a numbered folder for each change.
    const bool is_a_change = base_name(parent_path(parent_path(folder))).starts_with(kLedgerName);
    if (!NumberedName(base_name(folder)).suits_a_folder() || is_a_change ||
        NumberedName(base_name(path)).is_labelled() || sole_in(storage, folder) != path) {
        return path;
    }
    // A folder with subfolders or other checkpoints is more than a save, and must not be deleted as one.
    const auto is_foreign = [this](const Entry& entry) {
        return entry.is_folder() ? !is_ledger(entry)
                                 : !entry.name.ends_with(suffix) &&
                                       ends_with_any(entry.name, {".ckpt", ".index", ".tar",
                                                                  kStateFiles.suffix, kExportFiles.suffix});
    };
    return std::ranges::any_of(*storage.list(folder), is_foreign) ? path : folder;
}

OutputFiles lay_out_with_companions(const Storage& storage, const FileFamily& family, const Checkpoint& base,
                                    const std::string& original, NewFile values, const std::string& path,
                                    bool as_folder,
                                    const std::function<bool(const std::string&)>& is_wanted) {
    if (const std::vector<std::string_view> stale = family.companions_of(storage, path);
        path != base.path && !stale.empty()) {
        throw bad_request_for(family.stem_of(path).append(stale[0]),
                              "this exists already, and would be mistaken for a part of the new save",
                              "Choose another name.");
    }
    OutputFiles output;
    output.path = base_name(path);
    const auto add = [&](const std::string& name, const std::string& from) {
        if (from != original && name != values.name && is_wanted(from)) {
            output.files.push_back(NewFile::copy_of(name, storage.file(from)));
        }
    };
    values.name = as_folder ? join_path(output.path, base_name(original)) : output.path;
    if (as_folder && base.path != original) {
        for (const std::string& name : files_below(storage, base.path)) {
            add(join_path(output.path, name), join_path(base.path, name));
        }
    } else {
        for (const std::string_view suffix : family.companions_of(storage, original)) {
            add(family.stem_of(values.name).append(suffix), family.stem_of(original).append(suffix));
        }
    }
    output.commit_marker = values.name;
    output.files.push_back(std::move(values));
    return output;
}

}  // namespace ckptscope::paddle
