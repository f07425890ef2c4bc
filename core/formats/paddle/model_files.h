#pragma once

#include <array>
#include <span>

#include "core/formats/endings.h"
#include "core/formats/save_files.h"
#include "core/formats/writable_format.h"

// Finds the files of a model that a script has saved under a name of its own choosing.
namespace ckptscope::paddle {

/// A file of values, and what is saved beside it under the same stem.
struct FileFamily {
    std::string_view suffix;
    std::span<const std::string_view> companions;

    bool is_main(std::string_view name) const { return name.ends_with(suffix) && !name.starts_with("._"); }
    /// `path` without the suffix, if it has it.
    std::string stem_of(std::string_view path) const { return without_ending(path, suffix); }
    /// The suffixes of the companions that the file at `path` has.
    std::vector<std::string_view> companions_of(const Storage& storage, const std::string& path) const;
    /// The path of the folder's file of values, if it has exactly one.
    std::optional<std::string> sole_in(const Storage& storage, const std::string& folder) const;
    /// The file at `path`, or its folder if that is a numbered save such as `iter_500/`.
    std::string checkpoint_of(const Storage& storage, const std::string& path) const;
};

inline constexpr std::string_view kOptimizerSuffix = ".pdopt";
inline constexpr std::string_view kProgramSuffix = ".pdmodel";
inline constexpr std::string_view kJsonProgramSuffix = ".json";
inline constexpr std::string_view kInfoSuffix = ".pdiparams.info";

inline constexpr std::array<std::string_view, 5> kStateCompanions = {kOptimizerSuffix, kProgramSuffix,
                                                                     ".pdstates", ".states", ".pdema"};
inline constexpr std::array kExportCompanions = {kProgramSuffix, kJsonProgramSuffix, kInfoSuffix};
inline constexpr FileFamily kStateFiles{.suffix = ".pdparams", .companions = kStateCompanions};
inline constexpr FileFamily kExportFiles{.suffix = ".pdiparams", .companions = kExportCompanions};

/// Lays out `values`, which replaces the base's file at `original`, as the checkpoint at `path`: a folder if
/// `as_folder`, and otherwise a file. Copies the companion files whose paths `is_wanted` accepts.
OutputFiles lay_out_with_companions(const Storage& storage, const FileFamily& family, const Checkpoint& base,
                                    const std::string& original, NewFile values, const std::string& path,
                                    bool as_folder, const std::function<bool(const std::string&)>& is_wanted);

}  // namespace ckptscope::paddle
