#include "core/edit/plan/kept_files.h"

#include <map>

#include "core/edit/plan/planner.h"

namespace ckptscope {
namespace {

/// The stamps of files, by name.
using Stamps = std::map<std::string, FileStamp>;

Stamps files_of(const Folder& folder, const std::vector<Step>& steps) {
    Stamps files;
    for (const Step& step : steps) {
        for (const std::string& name : folder.files_in(step.name)) {
            files.emplace(name, folder.stamp(name).value_or(FileStamp()));
        }
    }
    return files;
}

Stamps unchanged_among(const Folder& folder, const Stamps& old, const std::vector<Step>& fresh) {
    Stamps unchanged;
    for (const Step& step : fresh) {
        for (const NewFile& file : step.files) {
            if (const auto found = old.find(file.name);
                found != old.end() && file.original && file.original->path() == folder / file.name) {
                unchanged.insert(*found);
            }
        }
    }
    return unchanged;
}

/// The one file that must be written, if the new version has the old one's names and differs in no other.
const NewFile* only_change(const Stamps& old, const Stamps& unchanged, const std::vector<Step>& fresh) {
    std::vector<const NewFile*> changed;
    for (const Step& step : fresh) {
        for (const NewFile& file : step.files) {
            if (!unchanged.contains(file.name)) {
                changed.push_back(&file);
            }
        }
    }
    return changed.size() == 1 && old.contains(changed[0]->name) && old.size() == unchanged.size() + 1
               ? changed[0]
               : nullptr;
}

/// Has the step write its smallest file after all, if it would otherwise write none.
void leave_a_file_to_write(const Step& step, Stamps& unchanged) {
    if (std::ranges::all_of(step.files, [&](const NewFile& file) { return unchanged.contains(file.name); })) {
        unchanged.erase(std::ranges::min(step.files, {}, &NewFile::bytes).name);
    }
}

}  // namespace

bool Replacement::goes_file_by_file() const {
    const auto stands_alone = [this](const Step& step) {
        return !step.stamp.is_folder && (old.size() == 1 || step.name.find("-of-") == std::string::npos) &&
               std::ranges::count(fresh, step.name, &Step::name) == 1;
    };
    return old.size() == fresh.size() && std::ranges::all_of(old, stands_alone);
}

std::set<std::string> Replacement::replaced_files(const Folder& folder,
                                                  const std::vector<KeptFile>& kept) const {
    std::set<std::string> names;
    for (const Step& step : old) {
        std::ranges::move(folder.files_in(step.name), std::inserter(names, names.end()));
    }
    std::ranges::for_each(kept, [&names](const KeptFile& file) { names.erase(file.name); });
    return names;
}

std::vector<KeptFile> Replacement::keep_unchanged_files(const Folder& folder) {
    if (old.empty() || fresh.empty() || !fresh[0].writes()) {
        return {};
    }
    const Step model = old[0];
    const Stamps old_files = files_of(folder, old);
    Stamps unchanged = unchanged_among(folder, old_files, fresh);
    if (unchanged.size() == old_files.size()) {
        leave_a_file_to_write(fresh.back(), unchanged);
    }
    if (const NewFile* file = unchanged.empty() ? nullptr : only_change(old_files, unchanged, fresh)) {
        fresh = {{.name = file->name, .save = model.save, .bytes = file->bytes, .files = {*file}}};
        old = {departure_of(folder, fresh[0].name, model.action)};
        old[0].save = model.save;
        old[0].reason = model.reason;
    } else {
        // The commit marker leaves first and arrives last, so that a mix of files never looks complete.
        const bool needs_marker = !goes_file_by_file();
        for (Step& step : fresh) {
            if (step.files[0].name != step.name || (needs_marker && !step.commit_marker.empty())) {
                leave_a_file_to_write(step, unchanged);
            }
            std::erase_if(step.files, [&](const NewFile& each) {
                step.bytes -= unchanged.contains(each.name) ? each.bytes : 0;
                return unchanged.contains(each.name);
            });
        }
        std::erase_if(fresh, [](const Step& step) { return step.files.empty(); });
        std::erase_if(old, [&unchanged](const Step& step) { return unchanged.contains(step.name); });
    }
    std::vector<KeptFile> kept;
    for (const auto& [name, stamp] : unchanged) {
        kept.push_back({.name = name, .save = model.save, .stamp = stamp});
    }
    return kept;
}

}  // namespace ckptscope
