#pragma once

#include <functional>

#include "core/formats/format.h"
#include "core/formats/run_layout.h"

namespace ckptscope {

/// How training scripts save one format. Any of the functions may be empty.
struct Habits {
    std::shared_ptr<const Format> format;
    /// What its runs give as `Run::framework`.
    std::string_view framework;
    /// What scripts are written for.
    std::string_view library;
    /// For the saves that are files.
    std::vector<std::string_view> suffixes;
    /// The name of save 0 of a new run.
    std::string_view first_name;
    /// What a script loads a save with.
    std::string_view loader;
    /// That of the companion with the optimizer's state.
    std::string_view optimizer_suffix;
    /// Such files lie in all sorts of folders, so only a series of them makes a run.
    bool is_recognised_strictly = false;
    /// A save holds its own number, which a resumed script counts on from.
    bool has_counter = false;

    /// Whether the number in this name counts something else, such as ranks.
    std::function<bool(std::string_view name)> is_no_save;
    /// The paths of the files that are saved beside this one.
    std::function<std::vector<std::string>(const Storage&, const std::string& path)> companions_of;
    /// The subfolders of a save that are no part of it. `files` are the names of all below `folder`.
    std::function<std::vector<std::string>(const Storage&, const std::string& folder,
                                           const std::vector<std::string>& files)>
        foreign_folders_in;
    /// Asked of each file of a save.
    std::function<bool(const FilePtr&)> is_cut;
    std::function<std::vector<Series>(const Storage&, const std::string& folder, Findings&, Progress&)>
        read_scalars;
};

/// For each of the habits, the folders in which a script has left such saves. Nothing records them, so their
/// names are all there is to go by.
std::vector<std::shared_ptr<const RunLayout>> numbered_layouts(std::vector<Habits> habits);

}  // namespace ckptscope
