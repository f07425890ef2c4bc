#pragma once

#include <functional>
#include <memory>

#include "core/formats/numbered_layout.h"
#include "core/formats/writable_format.h"

namespace ckptscope {

/// How training scripts save one format. Any of the functions may be empty.
struct ScriptRules {
    NumberedLayout::Rules layout;
    std::shared_ptr<const WritableFormat> format;
    /// The extensions of saves that are single files.
    std::vector<std::string_view> suffixes;
    /// The call that a script loads a save with.
    std::string_view loader;
    /// Single files of this kind appear in all sorts of folders, so only a series of them makes a run.
    bool needs_a_series = false;
    /// Whether this file is only a part of a save, such as one rank's file or a GAN's discriminator.
    std::function<bool(const Storage&, const std::string& path)> is_a_part;
    /// The paths of the files that are saved beside this one.
    std::function<std::vector<std::string>(const Storage&, const std::string& path)> companions_of;
    /// Whether a file is truncated. Called for each file of a save.
    std::function<bool(const FilePtr&)> is_cut;
    /// Why a save that is a folder lacks something, as a phrase for a message.
    std::function<std::optional<std::string>(const Storage&, const std::string& folder, JobContext&)>
        flaw_in_folder;
    /// Reads the stored epoch and step of a single-file save.
    std::function<void(const Storage&, Save&, JobContext&)> read_counters;
    /// A number without a label counts epochs, and not steps.
    bool counts_epochs = false;
    /// For a framework that logs in its own way: see `RunLayout::is_run_file` and `RunLayout::read_scalars`.
    std::function<bool(std::string_view name)> is_log;
    std::function<std::vector<ScalarSeries>(const Storage&, const Run&, Findings&, JobContext&)> read_log;
    /// See `RunPolicy::is_own_file`.
    std::function<bool(std::string_view name)> is_own_file;
};

/// One layout per rule set, for folders of saves that a training script wrote.
std::vector<std::shared_ptr<const RunLayout>> script_layouts(std::vector<ScriptRules> rules);

}  // namespace ckptscope
