#pragma once

#include <functional>
#include <memory>

#include "core/formats/format.h"
#include "core/formats/numbered_layout.h"

namespace ckptscope {

/// How training scripts save one format. Any of the functions may be empty.
struct ScriptRules {
    NumberedLayout::Rules layout;
    std::shared_ptr<const Format> format;
    /// For the saves that are files.
    std::vector<std::string_view> suffixes;
    /// What a script loads a save with.
    std::string_view loader;
    /// Such files lie in all sorts of folders, so only a series of them makes a run.
    bool needs_a_series = false;
    /// Whether a file of this name is no save by itself, as a rank's or a discriminator's is not.
    std::function<bool(const Storage&, const std::string& path)> is_a_part;
    /// The paths of the files that are saved beside this one.
    std::function<std::vector<std::string>(const Storage&, const std::string& path)> companions_of;
    /// Asked of each file of a save.
    std::function<bool(const FilePtr&)> is_cut;
    /// Gives a save that is a file its stored epoch and step.
    std::function<void(const FilePtr&, Save&, JobContext&)> read_counters;
    /// See `RunPolicy::is_own_file`.
    std::function<bool(std::string_view name)> is_own_file;
};

/// For each of the rules, the folders in which a script has left such saves.
std::vector<std::shared_ptr<const RunLayout>> script_layouts(std::vector<ScriptRules> rules);

}  // namespace ckptscope
